#include "formats/base/mask.h"

#include <fnmatch.h>

#define MASK "***"

/* These ignore the locale, which is the application's. */
static bool is_upper(char c)
{
    return c >= 'A' && c <= 'Z';
}

static bool is_lower(char c)
{
    return c >= 'a' && c <= 'z';
}

static bool is_in_name(char c)
{
    return is_upper(c) || is_lower(c) || (c >= '0' && c <= '9') || c == '-' || c == '_' || c == '.';
}

static bool matches_any(const char *const *patterns, size_t count, const char *text)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], text, 0) == 0)
            return true;
    return false;
}

/* A name's parts in lower case, between dashes: "dbPass2" is "-db-pass--" if capitals start parts.
 * Of a very long name only the end is kept. */
struct parts {
    char text[128];
};

static struct parts split_name(const char *name, const char *end, bool by_capitals)
{
    struct parts parts = {"-"};
    size_t length = 1;
    name += strspn(name, "-");
    name += CS_MAX(end - name - (ptrdiff_t)sizeof parts.text / 2 + 2, 0);
    for (const char *at = name; at < end; at++) {
        if (by_capitals && at > name && is_upper(*at) && (is_lower(at[-1]) || is_lower(at[1])))
            parts.text[length++] = '-';
        parts.text[length++] = (char)(is_upper(*at) ? *at - 'A' + 'a' : is_lower(*at) ? *at : '-');
    }
    parts.text[length] = '-';
    return parts;
}

static bool is_secret_name(const char *name, const char *end)
{
    static const char *const secret[] = {
        "*password*", "*passwd*",         "*passphrase*", "*passcode*",  "*secret-*",
        "*secrets-*", "*credential*",     "*token-*",     "*-tokens-*",  "*-key-*",
        "*-keys-*",   "*apikey*",         "*accesskey*",  "*secretkey*", "*privatekey*",
        "*privkey*",  "*authkey*",        "*licensekey*", "*sshkey*",    "*-pass-*",
        "*dbpass-*",  "*-pw-*",           "*pwd-*",       "*-cred-*",    "*-creds-*",
        "*-auth-",    "*-authorization-", "*-bearer-*"};
    static const char *const counts[] = {"-max-*s-", "-min-*s-", "-num-*s-", "-n-*s-"};
    const struct parts split = split_name(name, end, true), whole = split_name(name, end, false);
    return !matches_any(counts, CS_COUNT(counts), split.text) &&
           (matches_any(secret, CS_COUNT(secret), split.text) ||
            matches_any(secret, CS_COUNT(secret), whole.text));
}

/* `at` is behind a URL's "://". Appends "user:***" if a password follows, and returns the rest. */
static const char *mask_login(struct cs_buf *line, const char *at, const char *end)
{
    const char *colon = at + strcspn(at, ":/ ");
    if (colon >= end || *colon != ':')
        return at;
    const size_t digits = strspn(colon + 1, "0123456789");
    const char *host = memrchr(colon, '@', (size_t)(end - colon));
    if (!host || (digits && colon[1 + digits] == '/')) /* a port */
        return at;
    cs_buf_printf(line, "%.*s:" MASK, (int)(colon - at), at);
    return host;
}

/* Appends one word, which is a value to hide if `hide` is set. Returns that for the next word. */
static bool mask_word(struct cs_buf *line, const char *at, const char *end, bool hide)
{
    if (hide && at < end && strncmp(at, "--", 2) != 0) {
        cs_buf_printf(line, MASK);
        return false;
    }
    while (at < end) {
        const char *name = at;
        while (at < end && is_in_name(*at))
            at++;
        const bool secret = at > name && is_secret_name(name, at);
        at += at < end && (*at == '"' || *at == '\''); /* a name in JSON */
        const bool url = end - at >= 3 && memcmp(at, "://", 3) == 0;
        const bool assigns = at < end && (*at == '=' || *at == ':') && !url;
        const bool option = *name == '-' && (at == end || *at == ' ' || *at == '\t');
        at += url ? 3 : at < end && !is_in_name(*at);
        cs_put_bytes(line, name, (size_t)(at - name));
        if (url) {
            at = mask_login(line, at, end);
        } else if (secret && (assigns || option)) {
            if (at < end)
                cs_buf_printf(line, MASK);
            return at == end && end[-1] != '=';
        }
    }
    return false;
}

void cs_mask_command(struct cs_buf *line, const char *const *words, size_t count)
{
    bool hide = false;
    for (size_t i = 0; i < count; i++) {
        cs_put_bytes(line, " ", i > 0);
        hide = mask_word(line, words[i], words[i] + strlen(words[i]), hide);
    }
}

void cs_mask_line(struct cs_buf *line, const char *joined)
{
    bool hide = false;
    for (const char *at = joined; *at;) {
        const char *end = strchrnul(at, ' ');
        hide = mask_word(line, at, end, hide);
        at = end + strspn(end, " ");
        cs_put_bytes(line, end, (size_t)(at - end));
    }
}
