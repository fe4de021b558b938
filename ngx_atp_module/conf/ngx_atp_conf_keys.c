
/*
 * atp_key_file.  No message quotes a line's words, since any may be a key.
 */


#include "api/access/ngx_atp_identity.h"
#include "conf/ngx_atp_conf_file.h"
#include "conf/ngx_atp_conf_location.h"


#define NGX_ATP_BAD_DIGEST  "must have 64 hexadecimal digits after \"sha256:\""


static char *ngx_atp_keys_read(ngx_conf_t *cf, ngx_atp_keys_t *keys);
static const char *ngx_atp_keys_parse(ngx_pool_t *pool, ngx_str_t *line,
    ngx_atp_key_t *key);
static const char *ngx_atp_keys_parse_key(ngx_str_t *word, ngx_atp_key_t *key);
static ngx_flag_t ngx_atp_keys_next_word(ngx_str_t *line, ngx_str_t *word);
static ngx_flag_t ngx_atp_keys_strip(ngx_str_t *word, const char *prefix);
static char *ngx_atp_keys_sort(ngx_conf_t *cf, ngx_atp_keys_t *keys);


char *
ngx_atp_conf_key_file(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_atp_location_t  *location = conf;

    ngx_atp_keys_t  *keys;

    if (location->keys != NGX_CONF_UNSET_PTR) {
        return "is duplicate";
    }

    if (ngx_atp_text_is(ngx_atp_conf_arg(cf, 1), "off")) {
        location->keys = NULL;
        return NGX_CONF_OK;
    }

    keys = ngx_palloc(cf->pool, sizeof(ngx_atp_keys_t));

    if (keys == NULL
        || ngx_array_init(&keys->sorted, cf->pool, 8, sizeof(ngx_atp_key_t))
           != NGX_OK)
    {
        return NGX_CONF_ERROR;
    }

    keys->file = *ngx_atp_conf_arg(cf, 1);
    location->keys = keys;

    if (ngx_atp_keys_read(cf, keys) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    if (keys->sorted.nelts == 0) {
        ngx_conf_log_error(NGX_LOG_WARN, cf, 0, "\"%V\" holds no key, so every "
                           "bearer key is refused", &keys->file);
    }

    return ngx_atp_keys_sort(cf, keys);
}


static char *
ngx_atp_keys_read(ngx_conf_t *cf, ngx_atp_keys_t *keys)
{
    ngx_str_t         line, rest, word;
    const char       *flaw;
    ngx_atp_key_t    *key;
    ngx_atp_lines_t   lines;

    if (ngx_atp_conf_read_lines(cf, &keys->file, &lines) != NGX_CONF_OK) {
        return NGX_CONF_ERROR;
    }

    while (ngx_atp_lines_next(&lines, &line)) {

        if (line.data[0] == '#') {
            continue;
        }

        for (rest = line; ngx_atp_keys_next_word(&rest, &word); /* void */) {
            if (ngx_atp_conf_check_spaces(cf, &keys->file, lines.number, &word)
                != NGX_CONF_OK)
            {
                return NGX_CONF_ERROR;
            }
        }

        key = ngx_array_push(&keys->sorted);
        if (key == NULL) {
            return NGX_CONF_ERROR;
        }

        ngx_memzero(key, sizeof(ngx_atp_key_t));
        ngx_str_set(&key->groups, "");
        ngx_str_set(&key->realm, "");

        key->line = lines.number;

        flaw = ngx_atp_keys_parse(cf->pool, &line, key);

        if (flaw) {
            return ngx_atp_conf_error(cf, "line %ui of \"%V\" %s", key->line,
                                      &keys->file, flaw);
        }
    }

    return NGX_CONF_OK;
}


/* returns what is wrong with the line, or NULL */

static const char *
ngx_atp_keys_parse(ngx_pool_t *pool, ngx_str_t *line, ngx_atp_key_t *key)
{
    ngx_str_t  secret, word;

    if (!ngx_atp_keys_next_word(line, &secret)
        || !ngx_atp_keys_next_word(line, &key->user))
    {
        return "must be KEY USER [groups=A,B] [acts_for[=REALM]]";
    }

    word = key->user;

    if (ngx_atp_keys_strip(&word, "groups=")
        || ngx_atp_keys_strip(&word, "acts_for=")
        || ngx_atp_text_is(&word, "acts_for"))
    {
        return "has no user";
    }

    if (!ngx_atp_user_name_valid(&key->user)) {
        return "has a user name that is too long or has a control character";
    }

    while (ngx_atp_keys_next_word(line, &word)) {

        if (key->groups.len == 0 && ngx_atp_keys_strip(&word, "groups=")) {

            if (ngx_atp_user_join_groups(pool, &word, &key->groups) != NGX_OK) {
                return "has groups that are too long or have "
                       "a control character";
            }

        } else if (!key->acts_for && ngx_atp_keys_strip(&word, "acts_for=")) {

            if (word.len == 0) {
                return "has no realm after \"acts_for=\"";
            }

            key->acts_for = 1;
            key->realm = word;

        } else if (ngx_atp_keys_strip(&word, "acts_for") && word.len == 0) {
            key->acts_for = 1;

        } else {
            return "may have only \"groups=A,B\", without spaces, and "
                   "\"acts_for\" after the user";
        }
    }

    return ngx_atp_keys_parse_key(&secret, key);
}


static const char *
ngx_atp_keys_parse_key(ngx_str_t *word, ngx_atp_key_t *key)
{
    size_t     i;
    ngx_int_t  byte;
    ngx_str_t  digest = { NGX_ATP_KEY_DIGEST_LEN, key->digest };

    static ngx_str_t  scope = ngx_string("key");

    for (i = 0; i < word->len; i++) {
        if (word->data[i] < '!' || word->data[i] > '~') {
            return "has a key that is not printable ASCII";
        }
    }

    if (ngx_atp_keys_strip(word, "sha256:")) {

        if (word->len != 2 * digest.len) {
            return NGX_ATP_BAD_DIGEST;
        }

        for (i = 0; i < digest.len; i++) {
            byte = ngx_hextoi(word->data + 2 * i, 2);

            if (byte == NGX_ERROR) {
                return NGX_ATP_BAD_DIGEST;
            }

            key->digest[i] = (u_char) byte;
        }

    } else if (ngx_atp_key_digest(word, key->digest) != NGX_OK) {
        return "cannot be hashed";
    }

    return ngx_atp_id_derive(&key->id, "key_", &scope, &digest) == NGX_OK
           ? NULL : "cannot be hashed";
}


/* only a "#" at the start of a word begins a comment, so a key may hold one */

static ngx_flag_t
ngx_atp_keys_next_word(ngx_str_t *line, ngx_str_t *word)
{
    ngx_atp_text_trim(line);

    word->data = line->data;

    while (line->len && line->data[0] != ' ' && line->data[0] != '\t') {
        line->data++;
        line->len--;
    }

    word->len = line->data - word->data;

    return word->len && word->data[0] != '#';
}


static ngx_flag_t
ngx_atp_keys_strip(ngx_str_t *word, const char *prefix)
{
    size_t  len;

    len = ngx_strlen(prefix);

    if (word->len < len
        || ngx_strncasecmp(word->data, (u_char *) prefix, len) != 0)
    {
        return 0;
    }

    word->data += len;
    word->len -= len;

    return 1;
}


static char *
ngx_atp_keys_sort(ngx_conf_t *cf, ngx_atp_keys_t *keys)
{
    ngx_uint_t      i;
    ngx_atp_key_t  *key;

    key = keys->sorted.elts;

    ngx_qsort(key, keys->sorted.nelts, sizeof(ngx_atp_key_t),
              ngx_atp_key_compare);

    for (i = 1; i < keys->sorted.nelts; i++) {
        if (ngx_atp_key_compare(&key[i - 1], &key[i]) == 0) {
            return ngx_atp_conf_error(cf, "lines %ui and %ui of \"%V\" have "
                                      "the same key",
                                      ngx_min(key[i - 1].line, key[i].line),
                                      ngx_max(key[i - 1].line, key[i].line),
                                      &keys->file);
        }
    }

    keys->by_id = ngx_palloc(cf->pool,
                             keys->sorted.nelts * sizeof(ngx_atp_key_t *));
    if (keys->by_id == NULL) {
        return NGX_CONF_ERROR;
    }

    for (i = 0; i < keys->sorted.nelts; i++) {
        keys->by_id[i] = &key[i];
    }

    ngx_qsort(keys->by_id, keys->sorted.nelts, sizeof(ngx_atp_key_t *),
              ngx_atp_key_compare_ids);

    return NGX_CONF_OK;
}
