/* Which parts of a command line are masked. */
#include "tests/unit/seeded.h"

#include "formats/base/mask.h"

static void assert_line(const char *given, const char *expected)
{
    struct cs_buf line = {0};
    cs_mask_line(&line, given);
    assert_string_equal(cs_buf_text(&line), expected);
    cs_buf_free(&line);
}

static void secrets_are_masked_once(CS_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"app --db-password=x -n 4", "app --db-password=*** -n 4"},
        {"app --token x in.dat", "app --token *** in.dat"},
        {"app -PassWord -x1 -v", "app -PassWord *** -v"},
        {"app --key --verbose", "app --key --verbose"},
        {"env AWS_SECRET_ACCESS_KEY=a/b=c app", "env AWS_SECRET_ACCESS_KEY=*** app"},
        {"app --apiKey x --APIKEY=y --SSHKey2 z", "app --apiKey *** --APIKEY=*** --SSHKey2 ***"},
        {"app -Ddb.pwd=x --credentials y", "app -Ddb.pwd=*** --credentials ***"},
        {"app --set=db.pass=x", "app --set=db.pass=***"},
        {"app --db=pg://me:p@s/s@host:5/d", "app --db=pg://me:***@host:5/d"},
        {"app https://h/a?n=1&access_token=x", "app https://h/a?n=1&access_token=***"},
        {"app {\"secret\":\"x\"} {\"key\": \"y\"}", "app {\"secret\":*** {\"key\": ***"},
    };
    for (size_t i = 0; i < CS_COUNT(cases); i++) {
        assert_line(cases[i][0], cases[i][1]);
        assert_line(cases[i][1], cases[i][1]);
    }
}

static void plain_options_stay(CS_UNUSED void **state)
{
    static const char *const cases[] = {
        "",
        "app --keyframes 10 --keyword=x --monkey 3 --passes 2 --bypass on -p 4",
        "app --tokenizer bpe --max-tokens 100 --author me --secretary=you",
        "./keys/app token  password.txt --password= --key",
        "app http://host:80/a@b ssh://me@host:22 a::b = \" -- -",
    };
    for (size_t i = 0; i < CS_COUNT(cases); i++)
        assert_line(cases[i], cases[i]);
}

static void a_value_reaches_to_the_end_of_its_word(CS_UNUSED void **state)
{
    static const char *const words[] = {
        "sh",  "--password", "a b", "--token=c d", "-c", "app --key e f", "host=h password=g h",
        "last"};
    struct cs_buf line = {0};
    cs_mask_command(&line, words, CS_COUNT(words));
    assert_string_equal(cs_buf_text(&line),
                        "sh --password *** --token=*** -c app --key *** host=h password=*** last");
    cs_buf_free(&line);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(secrets_are_masked_once),
        cmocka_unit_test(plain_options_stay),
        cmocka_unit_test(a_value_reaches_to_the_end_of_its_word),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
