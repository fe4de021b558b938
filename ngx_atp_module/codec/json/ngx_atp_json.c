
/*
 * Reading a JSON tree.
 */


#include "codec/json/ngx_atp_json.h"


/* up to here a double holds every integer */
#define NGX_ATP_JSON_MAX_EXACT  9007199254740992.0


static ngx_atp_json_t *ngx_atp_json_typed(const ngx_atp_json_t *object,
    const char *key, ngx_uint_t type);
static int ngx_libc_cdecl ngx_atp_json_compare_members(const void *one,
    const void *two);
static int ngx_atp_json_utf16_rank(u_char ch);


ngx_atp_json_t *
ngx_atp_json_find(const ngx_atp_json_t *object, const ngx_str_t *key)
{
    ngx_atp_json_t  *member;

    if (key == NULL || !ngx_atp_json_is(object, NGX_ATP_JSON_OBJECT)) {
        return NULL;
    }

    for (member = object->first; member; member = member->next) {
        if (member->key.len == key->len
            && ngx_atp_text_equal(&member->key, key))
        {
            return member;
        }
    }

    return NULL;
}


ngx_atp_json_t *
ngx_atp_json_get(const ngx_atp_json_t *object, const char *key)
{
    ngx_str_t  name;

    name.len = ngx_strlen(key);
    name.data = (u_char *) key;

    return ngx_atp_json_find(object, &name);
}


ngx_atp_json_t *
ngx_atp_json_at(const ngx_atp_json_t *array, ngx_uint_t index)
{
    ngx_atp_json_t  *item;

    if (!ngx_atp_json_is(array, NGX_ATP_JSON_ARRAY)) {
        return NULL;
    }

    for (item = array->first; item && index; index--) {
        item = item->next;
    }

    return item;
}


ngx_atp_json_t *
ngx_atp_json_first(const ngx_atp_json_t *container)
{
    return container ? container->first : NULL;
}


ngx_atp_json_member_t *
ngx_atp_json_sort(const ngx_atp_json_t *object, ngx_log_t *log)
{
    ngx_uint_t              n;
    ngx_atp_json_t         *member;
    ngx_atp_json_member_t  *members;

    members = ngx_alloc((object->count + 1) * sizeof(ngx_atp_json_member_t),
                        log);
    if (members == NULL) {
        return NULL;
    }

    n = 0;

    for (member = object->first; member; member = member->next) {
        members[n].value = member;
        members[n].position = n;
        n++;
    }

    ngx_qsort(members, n, sizeof(ngx_atp_json_member_t),
              ngx_atp_json_compare_members);

    return members;
}


static int ngx_libc_cdecl
ngx_atp_json_compare_members(const void *one, const void *two)
{
    size_t                        i, len;
    const ngx_str_t              *a, *b;
    const ngx_atp_json_member_t  *first, *second;

    first = one;
    second = two;

    a = &first->value->key;
    b = &second->value->key;

    len = ngx_min(a->len, b->len);

    for (i = 0; i < len; i++) {
        if (a->data[i] != b->data[i]) {
            return ngx_atp_json_utf16_rank(a->data[i])
                   - ngx_atp_json_utf16_rank(b->data[i]);
        }
    }

    if (a->len != b->len) {
        return (a->len < b->len) ? -1 : 1;
    }

    return (int) first->position - (int) second->position;
}


/*
 * UTF-8 and UTF-16 sort alike, except that UTF-16 puts U+E000 to U+FFFF,
 * which start with these two bytes, after the surrogate pairs.
 */

static int
ngx_atp_json_utf16_rank(u_char ch)
{
    return (ch == 0xee || ch == 0xef) ? ch + 0x100 : ch;
}


ngx_flag_t
ngx_atp_json_is(const ngx_atp_json_t *value, ngx_uint_t types)
{
    return value != NULL && (value->type & types) != 0;
}


ngx_atp_json_t *
ngx_atp_json_find_item(const ngx_atp_json_t *array, const char *key,
    const ngx_str_t *value)
{
    ngx_atp_json_t  *item;

    ngx_atp_json_each(item, array) {
        if (ngx_atp_text_equal(ngx_atp_json_text(item, key), value)) {
            return item;
        }
    }

    return NULL;
}


ngx_flag_t
ngx_atp_json_lists(const ngx_atp_json_t *array, const ngx_str_t *text)
{
    ngx_atp_json_t  *item;

    if (text == NULL || !ngx_atp_json_is(array, NGX_ATP_JSON_ARRAY)) {
        return 0;
    }

    for (item = array->first; item; item = item->next) {
        if (item->type == NGX_ATP_JSON_STRING
            && ngx_atp_text_equal(&item->text, text))
        {
            return 1;
        }
    }

    return 0;
}


static ngx_atp_json_t *
ngx_atp_json_typed(const ngx_atp_json_t *object, const char *key,
    ngx_uint_t type)
{
    ngx_atp_json_t  *value;

    value = key ? ngx_atp_json_get(object, key) : (ngx_atp_json_t *) object;

    return (value && value->type == type) ? value : NULL;
}


ngx_str_t *
ngx_atp_json_string(const ngx_atp_json_t *object, const char *key)
{
    ngx_atp_json_t  *value;

    value = ngx_atp_json_typed(object, key, NGX_ATP_JSON_STRING);

    return value ? &value->text : NULL;
}


ngx_str_t *
ngx_atp_json_text(const ngx_atp_json_t *object, const char *key)
{
    ngx_str_t  *text;

    static ngx_str_t  empty = ngx_string("");

    text = ngx_atp_json_string(object, key);

    return text ? text : &empty;
}


int64_t
ngx_atp_json_integer(const ngx_atp_json_t *object, const char *key,
    int64_t absent)
{
    char            *end;
    double           number;
    int64_t          integer;
    ngx_atp_json_t  *value;

    value = ngx_atp_json_typed(object, key, NGX_ATP_JSON_NUMBER);
    if (value == NULL) {
        return absent;
    }

    ngx_set_errno(0);

    integer = strtoll((char *) value->text.data, &end, 10);

    if (*end == '\0') {
        return ngx_errno ? absent : integer;
    }

    number = ngx_atp_json_number(value, NULL, 0);

    if (number < -NGX_ATP_JSON_MAX_EXACT || number > NGX_ATP_JSON_MAX_EXACT) {
        return absent;
    }

    integer = (int64_t) number;

    return ((double) integer == number) ? integer : absent;
}


double
ngx_atp_json_number(const ngx_atp_json_t *object, const char *key,
    double absent)
{
    ngx_atp_json_t  *value;

    value = ngx_atp_json_typed(object, key, NGX_ATP_JSON_NUMBER);

    return value ? strtod((char *) value->text.data, NULL) : absent;
}


ngx_flag_t
ngx_atp_json_flag(const ngx_atp_json_t *object, const char *key,
    ngx_flag_t absent)
{
    ngx_atp_json_t  *value;

    value = ngx_atp_json_typed(object, key, NGX_ATP_JSON_BOOLEAN);

    return value ? value->text.data[0] == 't' : absent;
}
