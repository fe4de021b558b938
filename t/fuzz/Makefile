# make -C t/fuzz                            runs every fuzz_*.c for 3 seconds
# make -C t/fuzz SECONDS=600 TARGET=json    runs fuzz_json.c for ten minutes
#
# A target starts from seeds/NAME/ and from what its earlier runs found.  An
# input that fails is saved in build/fuzz/; pass it to build/fuzz/bin/NAME to
# see the failure again.

OUT        := fuzz
INSTRUMENT := -fsanitize=fuzzer-no-link
SECONDS    ?= 3
TARGET     ?= $(patsubst fuzz_%.c,%,$(wildcard fuzz_*.c))

include ../unit/sanitized.mk

run: $(TARGET:%=run-%)

run-%: $(OUT)/bin/%
	@mkdir -p $(OUT)/corpus/$*
	@$< -max_total_time=$(SECONDS) -timeout=10 -artifact_prefix=$(OUT)/$*- \
	    $(OUT)/corpus/$* seeds/$* > $(OUT)/$*.log 2>&1 \
	    || { tail -n 60 $(OUT)/$*.log; exit 1; }
	@echo "$*: $$(grep '^Done' $(OUT)/$*.log)"

$(OUT)/bin/%: $(OUT)/t/fuzz/fuzz_%.o $$(call linked,fuzz_$$*.c) $(LIBRARY)
	@mkdir -p $(@D)
	@$(CLANG) $(SANITIZE) -fsanitize=fuzzer -o $@ $^ $(LIBS)
