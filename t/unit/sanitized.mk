# Builds the code that does no I/O, with the parts of nginx that it uses, under
# ASan and UBSan.  The including Makefile sets OUT, and may set INSTRUMENT.
#
# A program links codec/ and model/, the files under t/unit/ that are not
# tests, and the files of the module that it names in a comment:
#
#  * Links: turn/agent/ngx_atp_retry.c

ROOT     := $(abspath $(dir $(lastword $(MAKEFILE_LIST)))../..)
OUT      := $(ROOT)/build/$(OUT)
CLANG    ?= clang
CCACHE   ?= $(shell command -v ccache)

# pools are real, but give each allocation a malloc() of its own to ASan
SANITIZE := -O1 -g -fno-omit-frame-pointer -DNGX_DEBUG_PALLOC=1 \
            -fsanitize=address,undefined -fno-sanitize-recover=all
FLAGS    := $(shell $(MAKE) -s --no-print-directory -C $(ROOT) flags) -It/unit
COMPILE  := cd $(ROOT) && $(CCACHE) $(CLANG) $(SANITIZE) $(FLAGS) \
            -fdebug-prefix-map=$(ROOT)=. -MMD -MP -c
LIBS     := -lyajl -lcrypto -lz -lunistring -lm

NGINX    := $(addprefix core/ngx_,array buf crc32 hash list md5 murmurhash \
                palloc parse parse_time queue rbtree sha1 string times) \
            http/ngx_http_parse os/unix/ngx_time
SOURCES  := $(shell find $(ROOT)/ngx_atp_module/codec $(ROOT)/ngx_atp_module/model \
                $(ROOT)/t/unit -name 'ngx_*.c')
OBJECTS  := $(SOURCES:$(ROOT)/%.c=$(OUT)/%.o) $(NGINX:%=$(OUT)/nginx/%.o)
LIBRARY  := $(OUT)/libatp.a

# $(call linked,FILE) gives the objects that FILE names
linked    = $(patsubst %.c,$(OUT)/ngx_atp_module/%.o, \
                $(shell sed -n 's/^ \* Links: //p' $1))

# the dependency files name headers from the root
vpath %.c $(ROOT)
vpath %.h $(ROOT)

.PHONY: run headers
.SECONDARY:
.SECONDEXPANSION:
.DELETE_ON_ERROR:
.DEFAULT_GOAL := run

headers:
	@$(MAKE) -s --no-print-directory -C $(ROOT) headers
	@$(ROOT)/scripts/nginx-source > /dev/null

$(LIBRARY): $(OBJECTS)
	@rm -f $@
	@$(AR) rcs $@ $^

$(OUT)/%.o: $(ROOT)/%.c | headers
	@echo "  CC  $*.c"
	@mkdir -p $(@D)
	@$(COMPILE) $(INSTRUMENT) -o $@ $*.c

# nginx passes NULL to memcpy(), and adds to it, where the length is 0
$(OUT)/nginx/%.o: | headers
	@mkdir -p $(@D)
	@$(COMPILE) -w -fno-sanitize=nonnull-attribute,pointer-overflow -o $@ \
	    "$$(scripts/nginx-source)/src/$*.c"

-include $(shell find $(OUT)/ngx_atp_module $(OUT)/t -name '*.d' 2>/dev/null)
