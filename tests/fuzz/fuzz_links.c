/* The connectivity map, as an archive stores it. What is accepted can be printed and stored. */
#include "tests/fuzz/support.h"

#include "formats/runtime/links/links.h"

FUZZ_TARGET
{
    char *text = fuzz_text(cs_cursor_over(data, size));
    struct cs_links map, again = {0};
    struct cs_buf out = {0};
    struct cs_error err;
    if (cs_links_decode(text, &map, &err) == 0) {
        cs_links_encode(&map, &out);
        REQUIRE(cs_links_decode(cs_buf_text(&out), &again, &err) == 0);
        cs_links_print(&map, CS_LINKS_STYLE, &out);
        cs_links_print(&map, (struct cs_links_style){0, 36}, &out);
        cs_links_print(&map, CS_LINKS_BRIEF, &out);
    }
    cs_links_free(&map);
    cs_links_free(&again);
    cs_buf_free(&out);
    free(text);
    return 0;
}
