
#include "model/ngx_atp_alias.h"
#include "codec/ngx_atp_map.h"


#define NGX_ATP_ALIAS_SUFFIX  (sizeof("_01234567") - 1)

#define ngx_atp_alias_takes(c)                                                \
    ((((c) | 0x20) >= 'a' && ((c) | 0x20) <= 'z')                             \
     || ((c) >= '0' && (c) <= '9') || (c) == '_' || (c) == '.' || (c) == '-')


typedef struct {
    ngx_atp_map_t   names;         /* to the key that replaces each */
    ngx_uint_t      count;
    ngx_flag_t      undo;
} ngx_atp_renaming_t;


static ngx_flag_t ngx_atp_alias_legal(const ngx_str_t *name);
static ngx_flag_t ngx_atp_alias_needed(const ngx_atp_json_t *value);
static ngx_int_t ngx_atp_alias_rename(ngx_pool_t *pool,
    const ngx_atp_prompt_t *prompt, const ngx_str_t *function,
    ngx_atp_json_t **arguments, ngx_flag_t undo);
static ngx_int_t ngx_atp_alias_collect(ngx_atp_renaming_t *renaming,
    const ngx_atp_json_t *schema);
static ngx_int_t ngx_atp_alias_note(ngx_atp_renaming_t *renaming,
    const ngx_str_t *name);
static ngx_atp_json_t *ngx_atp_alias_copy(ngx_atp_renaming_t *renaming,
    const ngx_atp_json_t *value);


ngx_str_t
ngx_atp_alias(const ngx_str_t *name, u_char room[NGX_ATP_ALIAS_SIZE])
{
    size_t     i, len;
    ngx_str_t  alias;

    if (ngx_atp_alias_legal(name)) {
        return *name;
    }

    len = ngx_min(name->len, NGX_ATP_ALIAS_SIZE - NGX_ATP_ALIAS_SUFFIX);

    for (i = 0; i < len; i++) {
        room[i] = ngx_atp_alias_takes(name->data[i]) ? name->data[i] : '_';
    }

    /* the checksum keeps "$top" apart from "@top" */

    alias.data = room;
    alias.len = ngx_sprintf(room + len, "_%08xD",
                            ngx_crc32_long(name->data, name->len))
                - room;

    return alias;
}


ngx_int_t
ngx_atp_alias_apply(ngx_pool_t *pool, const ngx_atp_prompt_t *prompt,
    const ngx_str_t *function, ngx_atp_json_t **arguments)
{
    /* this runs for every call of the history, so most skip their schema */

    if (!ngx_atp_alias_needed(*arguments)) {
        return NGX_OK;
    }

    return ngx_atp_alias_rename(pool, prompt, function, arguments, 0);
}


ngx_int_t
ngx_atp_alias_undo(ngx_pool_t *pool, const ngx_atp_prompt_t *prompt,
    const ngx_str_t *function, ngx_atp_json_t **arguments)
{
    return ngx_atp_alias_rename(pool, prompt, function, arguments, 1);
}


static ngx_flag_t
ngx_atp_alias_legal(const ngx_str_t *name)
{
    size_t  i;

    for (i = 0; i < name->len; i++) {
        if (!ngx_atp_alias_takes(name->data[i])) {
            return 0;
        }
    }

    return name->len > 0 && name->len <= NGX_ATP_ALIAS_SIZE;
}


static ngx_flag_t
ngx_atp_alias_needed(const ngx_atp_json_t *value)
{
    const ngx_atp_json_t  *member;

    ngx_atp_json_each(member, value) {
        if ((value->type == NGX_ATP_JSON_OBJECT
             && !ngx_atp_alias_legal(&member->key))
            || ngx_atp_alias_needed(member))
        {
            return 1;
        }
    }

    return 0;
}


static ngx_int_t
ngx_atp_alias_rename(ngx_pool_t *pool, const ngx_atp_prompt_t *prompt,
    const ngx_str_t *function, ngx_atp_json_t **arguments, ngx_flag_t undo)
{
    ngx_uint_t          i;
    ngx_atp_renaming_t  renaming;

    ngx_atp_map_init(&renaming.names, pool);

    renaming.count = 0;
    renaming.undo = undo;

    for (i = 0; prompt && i < prompt->nfunctions; i++) {
        if (ngx_atp_text_equal(&prompt->functions[i]->name, function)
            && ngx_atp_alias_collect(&renaming,
                                     prompt->functions[i]->parameters)
               != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    if (renaming.count == 0 || *arguments == NULL) {
        return NGX_OK;
    }

    *arguments = ngx_atp_alias_copy(&renaming, *arguments);

    return *arguments ? NGX_OK : NGX_ERROR;
}


static ngx_int_t
ngx_atp_alias_collect(ngx_atp_renaming_t *renaming,
    const ngx_atp_json_t *schema)
{
    const ngx_atp_json_t  *keyword, *property;

    ngx_atp_json_each(keyword, schema) {

        if (keyword->type != NGX_ATP_JSON_OBJECT
            || !ngx_atp_text_is(&keyword->key, "properties"))
        {
            if (ngx_atp_alias_collect(renaming, keyword) != NGX_OK) {
                return NGX_ERROR;
            }

            continue;
        }

        ngx_atp_json_each(property, keyword) {
            if (ngx_atp_alias_note(renaming, &property->key) == NGX_ERROR
                || ngx_atp_alias_collect(renaming, property) != NGX_OK)
            {
                return NGX_ERROR;
            }
        }
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_alias_note(ngx_atp_renaming_t *renaming, const ngx_str_t *name)
{
    u_char     room[NGX_ATP_ALIAS_SIZE];
    ngx_str_t  alias, *kept;

    if (ngx_atp_alias_legal(name)) {
        return NGX_DECLINED;
    }

    alias = ngx_atp_alias(name, room);
    kept = ngx_palloc(renaming->names.pool, sizeof(ngx_str_t));

    if (kept == NULL
        || ngx_atp_text_copy(renaming->names.pool, kept, &alias) != NGX_OK)
    {
        return NGX_ERROR;
    }

    renaming->count++;

    if (renaming->undo) {
        return ngx_atp_map_add(&renaming->names, kept, name);
    }

    return ngx_atp_map_add(&renaming->names, name, kept);
}


static ngx_atp_json_t *
ngx_atp_alias_copy(ngx_atp_renaming_t *renaming, const ngx_atp_json_t *value)
{
    const ngx_str_t       *key;
    ngx_atp_json_t        *copy, **link;
    const ngx_atp_json_t  *member;

    copy = ngx_palloc(renaming->names.pool, sizeof(ngx_atp_json_t));
    if (copy == NULL) {
        return NULL;
    }

    *copy = *value;
    link = &copy->first;

    ngx_atp_json_each(member, value) {
        *link = ngx_atp_alias_copy(renaming, member);
        if (*link == NULL) {
            return NULL;
        }

        key = (value->type == NGX_ATP_JSON_OBJECT)
              ? ngx_atp_map_find(&renaming->names, &member->key) : NULL;

        if (key) {
            (*link)->key = *key;
        }

        link = &(*link)->next;
    }

    return copy;
}
