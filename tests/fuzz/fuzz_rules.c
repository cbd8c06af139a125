/* Open MPI's rules file: read, looked up, printed, and copied with invalid algorithms. */
#include "tests/fuzz/support.h"

#include "analyzer/base/xalloc.h"
#include "formats/rules/rules.h"

FUZZ_TARGET
{
    struct cs_buf text = {0}, copy = {0};
    struct cs_rules rules = {0};
    struct cs_remarks remarks = {0};
    cs_put_bytes(&text, data, size);
    if (cs_rules_parse(&rules, &text, &remarks) && !remarks.faults) {
        CS_EACH (block, rules.blocks)
            cs_rules_find(&rules, cs_rules_block_for(&rules, block->op, block->ranks, 1), size);
        bool *invalid = CS_NEW(bool, rules.rules.count);
        for (size_t i = 0; i < rules.rules.count; i++)
            invalid[i] = (i + size) % 3;
        cs_rules_copy_invalid(&rules, cs_buf_text(&text), invalid, &copy);
        free(invalid);
        if (rules.format == CS_RULES_CLASSIC)
            cs_rules_print(&rules, size % 2 ? CS_RULES_JSON : CS_RULES_CLASSIC, &copy);
    }
    cs_rules_free(&rules);
    cs_buf_free(&text);
    cs_buf_free(&copy);
    return 0;
}
