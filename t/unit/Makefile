# make -C t/unit                runs every test_*.c
# make -C t/unit TEST=json      runs those whose path has "json" in it

OUT := unit

include sanitized.mk

TESTS := $(foreach test,$(shell find * -name 'test_*.c'), \
             $(if $(findstring $(or $(TEST),/),$(test)),$(test:.c=)))

run: $(TESTS:%=$(OUT)/bin/%)
	$(if $^,,$(error no test matches "$(TEST)"))
	@cd $(OUT)/bin && prove --failures --exec '' $(TESTS)

$(OUT)/bin/%: $(OUT)/t/unit/%.o $$(call linked,$$*.c) $(LIBRARY)
	@mkdir -p $(@D)
	@$(CLANG) $(SANITIZE) -o $@ $^ $(LIBS)
