# make                  builds build/ngx_http_atp_module.so for Debian's nginx
# make NGINX_SRC=dir    builds it for the nginx whose source is in dir
# make check-config     builds it the way --add-dynamic-module does
# make tidy             runs clang-tidy on what has changed
#
# nginx's configure runs once, to probe the system.  The objects are compiled
# here, with its flags, because its own Makefile has to be made again for each
# new file and rebuilds everything when any header changes.

# where scripts/demo and scripts/test put nginx-dev if it is not installed
UNPACKED   := $(CURDIR)/build/debian/usr/share/nginx/src

BUILD      ?= build
NGINX_SRC  ?= $(firstword $(wildcard /usr/share/nginx/src $(UNPACKED)))
CFLAGS     ?= -O2 -g -fstack-protector-strong -D_FORTIFY_SOURCE=2
LDFLAGS    ?= -Wl,-z,relro -Wl,-z,now
CCACHE     ?= $(shell command -v ccache)

# nginx-dev lists the options of Debian's binary in conf_flags
ifeq ($(wildcard $(NGINX_SRC)/conf_flags),)
NGINX_OPTIONS ?= --with-compat --with-debug --with-http_ssl_module \
                 --with-http_v2_module
else
NGINX_OPTIONS ?= $(shell . $(NGINX_SRC)/conf_flags; echo "$${NGX_CONF_FLAGS[@]}")
endif

SHELL      := bash
.SHELLFLAGS := -e -o pipefail -c

MODULE     := $(BUILD)/ngx_http_atp_module.so
NGINX      := $(BUILD)/nginx
SOURCES    := $(sort $(shell find ngx_atp_module -name '*.c'))
SCRIPTS    := $(sort $(shell find ngx_atp_module/store/lua -name '*.lua'))
OBJECTS    := $(SOURCES:ngx_atp_module/%.c=$(BUILD)/obj/%.o) \
              $(BUILD)/obj/modules.o
LIBS       := $(filter -%,$(shell sed -n 's/^ *ngx_module_libs=//p' config | xargs))

INCLUDES   := -Ingx_atp_module -I$(NGINX) \
              $(addprefix -I$(NGINX_SRC)/src/,core event event/modules \
                  event/quic os/unix http http/modules http/v2 http/v3)
WARNINGS   := -W -Wall -Wpointer-arith -Wno-unused-parameter -Werror
COMPILE    := $(CC) -pipe -fPIC $(WARNINGS) $(CFLAGS) $(INCLUDES)

# $(call remember,FILE,TEXT) touches FILE only when TEXT has changed
remember    = mkdir -p $(dir $1); echo '$2' | cmp -s - $1 || echo '$2' > $1

.PHONY: all headers flags tidy check-config clean FORCE
.DELETE_ON_ERROR:

all: $(MODULE)

$(MODULE): $(OBJECTS) $(BUILD)/obj/link.flags
	@echo "  LD  $@"
	@$(CC) -shared -o $@.tmp $(CFLAGS) $(LDFLAGS) $(OBJECTS) $(LIBS)
	@mv $@.tmp $@

$(BUILD)/obj/%.o: ngx_atp_module/%.c $(BUILD)/obj/compile.flags | headers
	@echo "  CC  $<"
	@mkdir -p $(@D)
	@$(CCACHE) $(COMPILE) -fdebug-prefix-map=$(CURDIR)=. -MMD -MP -c -o $@ $<

$(BUILD)/obj/modules.o: $(NGINX)/Makefile $(BUILD)/obj/compile.flags
	@$(COMPILE) -c -o $@ $(NGINX)/ngx_http_atp_module_modules.c

headers: $(NGINX)/Makefile $(NGINX)/ngx_atp_lua.h

$(NGINX)/Makefile: config $(NGINX)/configure.flags
	$(if $(NGINX_SRC),,$(error install nginx-dev, or set NGINX_SRC))
	$(if $(word 2,$(CURDIR)),$(error nginx cannot build in a path with spaces))
	@echo "  configuring against $(NGINX_SRC)"
	@cd $(NGINX_SRC); \
	$$(ls ./configure auto/configure 2>/dev/null | tail -1) $(NGINX_OPTIONS) \
	    --with-cc='$(CC)' --add-dynamic-module=$(CURDIR) \
	    --builddir=$(abspath $(NGINX)) > $(abspath $(NGINX))/configure.log \
	    || { tail $(abspath $(NGINX))/configure.log; exit 1; }

$(NGINX)/ngx_atp_lua.h: scripts/embed-lua.awk $(SCRIPTS) $(sort $(dir $(SCRIPTS)))
	@mkdir -p $(@D)
	@awk -f scripts/embed-lua.awk $(SCRIPTS) > $@

$(NGINX)/configure.flags: FORCE
	@$(call remember,$@,$(CC) $(NGINX_SRC) $(NGINX_OPTIONS))

$(BUILD)/obj/compile.flags: FORCE
	@$(call remember,$@,$(COMPILE))

$(BUILD)/obj/link.flags: FORCE
	@$(call remember,$@,$(LDFLAGS) $(OBJECTS) $(LIBS))

# for tools that parse the sources
flags:
	@echo $(WARNINGS) $(INCLUDES)

tidy: $(SOURCES:ngx_atp_module/%.c=$(BUILD)/obj/%.tidy)

$(BUILD)/obj/%.tidy: $(BUILD)/obj/%.o .clang-tidy
	@clang-tidy --quiet ngx_atp_module/$*.c -- $(WARNINGS) $(INCLUDES) \
	    -fno-caret-diagnostics
	@touch $@

check-config:
	$(MAKE) BUILD=$(BUILD)/stock $(BUILD)/stock/nginx/Makefile --always-make
	$(MAKE) -C $(NGINX_SRC) -f $(abspath $(BUILD))/stock/nginx/Makefile modules

clean:
	rm -rf $(MODULE) $(NGINX) $(BUILD)/obj $(BUILD)/stock

-include $(OBJECTS:.o=.d)
