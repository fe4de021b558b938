
#include "api/team/ngx_atp_definition.h"
#include "api/access/ngx_atp_grant.h"
#include "api/ngx_atp_request_audit.h"
#include "api/ngx_atp_request_store.h"
#include "codec/time/ngx_atp_time.h"


#define NGX_ATP_MAX_DEFINITION         (512 * 1024)

/* a parsed value takes far more memory than its text */
#define NGX_ATP_MAX_DEFINITION_VALUES  10000

#define NGX_ATP_DEFINES  (NGX_ATP_ROUTE_JSON|NGX_ATP_ROUTE_DEFINE)


static void ngx_atp_definition_serve(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_definition_read_path(ngx_atp_definition_t *definition);
static ngx_int_t ngx_atp_definition_read_body(ngx_atp_definition_t *definition);
static void ngx_atp_definition_loaded(ngx_atp_request_t *rq);
static ngx_int_t ngx_atp_definition_gather(ngx_atp_definition_t *definition);
static void ngx_atp_definition_list(ngx_atp_definition_t *definition);
static int ngx_libc_cdecl ngx_atp_definition_compare(const void *one,
    const void *two);
static void ngx_atp_definition_save(ngx_atp_definition_t *definition);
static ngx_int_t ngx_atp_definition_compose(ngx_atp_definition_t *definition,
    ngx_atp_buf_t *text);
static ngx_uint_t ngx_atp_definition_values(const ngx_atp_json_t *value);
static void ngx_atp_definition_store(ngx_atp_definition_t *definition,
    ngx_str_t *text);
static void ngx_atp_definition_stored(ngx_atp_request_t *rq);
static void ngx_atp_definition_refuse_name(ngx_atp_definition_t *definition);
static void ngx_atp_definition_reply(ngx_atp_definition_t *definition);


const ngx_atp_route_t  ngx_atp_definition_routes[] = {

    { NGX_HTTP_GET, "/agents", 0, ngx_atp_definition_serve, NULL },

    { NGX_HTTP_POST, "/agents",
      NGX_ATP_DEFINES, ngx_atp_definition_serve, NULL },

    { NGX_HTTP_GET, "/agents/{id}", 0, ngx_atp_definition_serve, NULL },

    { NGX_HTTP_PUT, "/agents/{id}",
      NGX_ATP_DEFINES, ngx_atp_definition_serve, NULL },

    { NGX_HTTP_DELETE, "/agents/{id}",
      NGX_ATP_ROUTE_DEFINE, ngx_atp_definition_serve, NULL },

    { NGX_HTTP_GET, "/teams", 0, ngx_atp_definition_serve, NULL },

    { NGX_HTTP_POST, "/teams",
      NGX_ATP_DEFINES, ngx_atp_definition_serve, NULL },

    { NGX_HTTP_GET, "/teams/{id}", 0, ngx_atp_definition_serve, NULL },

    { NGX_HTTP_PUT, "/teams/{id}",
      NGX_ATP_DEFINES, ngx_atp_definition_serve, NULL },

    { NGX_HTTP_DELETE, "/teams/{id}",
      NGX_ATP_ROUTE_DEFINE, ngx_atp_definition_serve, NULL },

    { NGX_HTTP_GET, "/tools", 0, ngx_atp_definition_serve, NULL },

    { NGX_HTTP_POST, "/tools",
      NGX_ATP_DEFINES, ngx_atp_definition_serve, NULL },

    { NGX_HTTP_GET, "/tools/{name}", 0, ngx_atp_definition_serve, NULL },

    { NGX_HTTP_PUT, "/tools/{name}",
      NGX_ATP_DEFINES, ngx_atp_definition_serve, NULL },

    { NGX_HTTP_DELETE, "/tools/{name}",
      NGX_ATP_ROUTE_DEFINE, ngx_atp_definition_serve, NULL },

    { NGX_HTTP_GET, "/projects/{p}/skills", 0, ngx_atp_definition_serve, NULL },

    { NGX_HTTP_POST, "/projects/{p}/skills",
      NGX_ATP_DEFINES, ngx_atp_definition_serve, NULL },

    { NGX_HTTP_GET, "/projects/{p}/skills/{id}",
      0, ngx_atp_definition_serve, NULL },

    { NGX_HTTP_PUT, "/projects/{p}/skills/{id}",
      NGX_ATP_DEFINES, ngx_atp_definition_serve, NULL },

    { NGX_HTTP_DELETE, "/projects/{p}/skills/{id}",
      NGX_ATP_ROUTE_DEFINE, ngx_atp_definition_serve, NULL },

    { 0, NULL, 0, NULL, NULL }
};


static void
ngx_atp_definition_serve(ngx_atp_request_t *rq)
{
    ngx_flag_t             all;
    ngx_atp_definition_t  *definition;

    definition = ngx_atp_request_state(rq, sizeof(ngx_atp_definition_t), NULL);
    if (definition == NULL) {
        return;
    }

    definition->rq = rq;
    definition->kind = ngx_atp_kinds;

    while (ngx_strstr(rq->route->pattern, definition->kind->name) == NULL) {
        definition->kind++;
    }

    if (ngx_atp_definition_read_path(definition) != NGX_OK
        || ((rq->route->flags & NGX_ATP_ROUTE_JSON)
            && ngx_atp_definition_read_body(definition) != NGX_OK))
    {
        return;
    }

    all = rq->http->method == NGX_HTTP_GET && definition->key.len == 0;

    ngx_atp_definitions_read(ngx_atp_then(rq, ngx_atp_definition_loaded, 0),
                             &rq->user.id, definition->kind->name,
                             all ? "" : definition->kind->key,
                             &definition->key);
}


static ngx_int_t
ngx_atp_definition_read_path(ngx_atp_definition_t *definition)
{
    ngx_uint_t          n;
    ngx_atp_id_t        id;
    ngx_atp_request_t  *rq;

    rq = definition->rq;
    n = 0;

    if (ngx_strstr(rq->route->pattern, "{p}")) {
        if (ngx_atp_param_id(rq, n++, "prj_", &id) != NGX_OK) {
            return NGX_DECLINED;
        }

        if (!ngx_atp_id_equal(&id, &rq->user.id)) {
            ngx_atp_refuse(rq, NGX_ATP_E_NOT_FOUND, NULL);
            return NGX_DECLINED;
        }
    }

    definition->key = rq->params[n];

    if (definition->key.len == 0
        || ngx_strcmp(definition->kind->key, "id") != 0)
    {
        return NGX_OK;
    }

    if (ngx_atp_param_id(rq, n, definition->kind->prefix, &id) != NGX_OK) {
        return NGX_DECLINED;
    }

    if (ngx_atp_text_copy(rq->pool, &definition->key, ngx_atp_id_str(&id))
        != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return NGX_ERROR;
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_definition_read_body(ngx_atp_definition_t *definition)
{
    ngx_uint_t          i, given;
    ngx_atp_field_t     fields[NGX_ATP_DEFINITION_MAX_FIELDS] = { { 0 } };
    ngx_atp_request_t  *rq;

    rq = definition->rq;
    given = 0;

    for (i = 0; definition->kind->fields[i].name; i++) {
        fields[i] = definition->kind->fields[i];
        given += ngx_atp_json_get(rq->body, fields[i].name) != NULL;

        if (rq->http->method == NGX_HTTP_PUT) {
            fields[i].flags &= ~NGX_ATP_FIELD_REQUIRED;
        }
    }

    if (ngx_atp_check_fields(rq, fields) != NGX_OK) {
        return NGX_DECLINED;
    }

    /* ATP lets a skill be updated with nothing */

    if (given == 0 && ngx_strcmp(definition->kind->name, NGX_ATP_SKILLS) != 0) {
        ngx_atp_refuse_field(rq, NULL, "description",
                             "Send at least one field to change.");
        return NGX_DECLINED;
    }

    return NGX_OK;
}


static void
ngx_atp_definition_loaded(ngx_atp_request_t *rq)
{
    ngx_atp_json_t        *own;
    ngx_atp_definition_t  *definition;

    definition = rq->data;

    if (ngx_atp_definition_gather(definition) != NGX_OK) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    if (definition->key.len == 0) {

        if (rq->http->method == NGX_HTTP_GET) {
            ngx_atp_definition_list(definition);

        } else {
            ngx_atp_definition_save(definition);
        }

        return;
    }

    own = ngx_atp_op_json(rq->op, NGX_ATP_DEFINITIONS_FOUND, rq->pool);

    definition->item = own;

    if (own == NULL) {
        definition->item = ngx_atp_json_find_item(definition->configured,
                                                  definition->kind->key,
                                                  &definition->key);
    }

    if (definition->item == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_NOT_FOUND, NULL);

    } else if (rq->http->method == NGX_HTTP_GET) {
        ngx_atp_definition_reply(definition);

    } else if (own == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_ACCESS_DENIED, "This comes from the "
                       "server's configuration, and is read-only.");

    } else if (rq->http->method == NGX_HTTP_PUT) {
        ngx_atp_definition_save(definition);

    } else {
        ngx_atp_definition_store(definition, NULL);
    }
}


static ngx_int_t
ngx_atp_definition_gather(ngx_atp_definition_t *definition)
{
    ngx_atp_buf_t       list;
    ngx_atp_request_t  *rq;

    rq = definition->rq;

    ngx_atp_grant_offer(rq, &definition->stock.offer);

    if (ngx_atp_stock_fill(&definition->stock) != NGX_OK) {
        return NGX_ERROR;
    }

    ngx_atp_buf_init(&list, rq->pool, NGX_ATP_MAX_REPLY);

    ngx_atp_json_write(&list, "[");
    definition->kind->list_configured(&list, &definition->stock);
    ngx_atp_json_write(&list, "]");

    if (list.failed) {
        return NGX_ERROR;
    }

    definition->configured = ngx_atp_json_parse(rq->pool, &list.str,
                                                NGX_ATP_JSON_STORED, NULL);
    definition->outline = ngx_atp_op_json(rq->op, NGX_ATP_DEFINITIONS_OUTLINE,
                                          rq->pool);

    return definition->configured && definition->outline ? NGX_OK : NGX_ERROR;
}


static void
ngx_atp_definition_list(ngx_atp_definition_t *definition)
{
    ngx_uint_t          i, n;
    ngx_atp_json_t    **items, *item;
    ngx_atp_request_t  *rq;

    rq = definition->rq;

    items = ngx_palloc(rq->pool, sizeof(ngx_atp_json_t *)
                                 * (definition->configured->count
                                    + rq->op->nvalues));
    if (items == NULL) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
        return;
    }

    n = 0;

    ngx_atp_json_each(item, definition->configured) {
        items[n++] = item;
    }

    for (i = NGX_ATP_DEFINITIONS_FOUND; i < rq->op->nvalues; i++) {
        items[n] = ngx_atp_op_json(rq->op, i, rq->pool);

        if (items[n++] == NULL) {
            ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
            return;
        }
    }

    if (definition->kind->by_name) {
        ngx_qsort(items, n, sizeof(ngx_atp_json_t *),
                  ngx_atp_definition_compare);
    }

    ngx_atp_json_write(&rq->out, "{'data':[");

    for (i = 0; i < n; i++) {
        ngx_atp_json_write(&rq->out, "%,{");
        definition->kind->show(definition, items[i]);
        ngx_atp_json_write(&rq->out, "}");
    }

    ngx_atp_json_write(&rq->out, "]}");
    ngx_atp_reply(rq, NGX_HTTP_OK);
}


static int ngx_libc_cdecl
ngx_atp_definition_compare(const void *one, const void *two)
{
    ngx_str_t  *a, *b;

    a = ngx_atp_json_text(*(ngx_atp_json_t **) one, "name");
    b = ngx_atp_json_text(*(ngx_atp_json_t **) two, "name");

    return (int) ngx_memn2cmp(a->data, b->data, a->len, b->len);
}


static void
ngx_atp_definition_save(ngx_atp_definition_t *definition)
{
    ngx_int_t           rc;
    ngx_str_t          *name, *old_name;
    ngx_atp_buf_t       text;
    ngx_atp_request_t  *rq;

    rq = definition->rq;
    name = ngx_atp_json_string(rq->body, "name");
    old_name = ngx_atp_json_text(definition->item, "name");

    if (name && !ngx_atp_text_equal(name, old_name)
        && ngx_atp_json_find_item(definition->configured, "name", name))
    {
        ngx_atp_definition_refuse_name(definition);
        return;
    }

    ngx_atp_buf_init(&text, rq->pool, NGX_ATP_MAX_DEFINITION);

    rc = ngx_atp_definition_compose(definition, &text);

    if (rc == NGX_DECLINED) {
        ngx_atp_refuse(rq, NGX_ATP_E_TOO_LARGE, "A definition may have at most "
                       "512 KiB and %d JSON values.",
                       NGX_ATP_MAX_DEFINITION_VALUES);

    } else if (rc != NGX_OK) {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);

    } else if (definition->kind->check(definition) == NGX_OK) {
        ngx_atp_definition_store(definition, &text.str);
    }
}


/* makes "item" the stored definition, or the defaults, changed by the body */

static ngx_int_t
ngx_atp_definition_compose(ngx_atp_definition_t *definition,
    ngx_atp_buf_t *text)
{
    ngx_str_t       *blank;
    ngx_atp_id_t     id;
    ngx_atp_json_t  *base, *field, *value;

    base = definition->item;

    if (base == NULL) {
        if (ngx_atp_id_new(&id, definition->kind->prefix, ngx_atp_now())
            != NGX_OK)
        {
            return NGX_ERROR;
        }

        ngx_atp_json_write(text, "{'id':%Q,", ngx_atp_id_str(&id));
        ngx_atp_json_write(text, definition->kind->defaults);

        blank = ngx_atp_json_format(text->pool, "%V,'created_at':%T}",
                                    &text->str, ngx_atp_now());
        base = blank ? ngx_atp_json_parse(text->pool, blank, 0, NULL) : NULL;

        if (base == NULL) {
            return NGX_ERROR;
        }

        ngx_atp_buf_reset(text);
    }

    ngx_atp_json_write(text, "{");

    ngx_atp_json_each(field, base) {
        if (!ngx_atp_text_is(&field->key, "updated_at")) {
            value = ngx_atp_json_find(definition->rq->body, &field->key);
            ngx_atp_json_write(text, "%Q:%J,", &field->key,
                               value ? value : field);
        }
    }

    ngx_atp_json_write(text, "'updated_at':%T}", ngx_atp_now());

    if (text->failed) {
        return text->failed == NGX_ATP_BUF_TOO_LARGE ? NGX_DECLINED : NGX_ERROR;
    }

    definition->item = ngx_atp_json_parse(text->pool, &text->str,
                                          NGX_ATP_JSON_STORED, NULL);
    if (definition->item == NULL) {
        return NGX_ERROR;
    }

    if (ngx_atp_definition_values(definition->item)
        > NGX_ATP_MAX_DEFINITION_VALUES)
    {
        return NGX_DECLINED;
    }

    return NGX_OK;
}


static ngx_uint_t
ngx_atp_definition_values(const ngx_atp_json_t *value)
{
    ngx_uint_t       n;
    ngx_atp_json_t  *item;

    n = 1;

    ngx_atp_json_each(item, value) {
        n += ngx_atp_definition_values(item);
    }

    return n;
}


static void
ngx_atp_definition_store(ngx_atp_definition_t *definition, ngx_str_t *text)
{
    ngx_str_t           seen;
    ngx_atp_request_t  *rq;

    rq = definition->rq;
    seen = ngx_atp_op_text(rq->op, NGX_ATP_DEFINITIONS_FOUND);

    ngx_atp_request_audit(rq, "definition", ",'id':%Q,'name':%Q",
                          ngx_atp_json_text(definition->item, "id"),
                          ngx_atp_json_text(definition->item, "name"));

    ngx_atp_definition_write(ngx_atp_then(rq, ngx_atp_definition_stored,
                                          ngx_atp_expect(REPEATED)
                                          |ngx_atp_expect(BUSY)
                                          |ngx_atp_expect(LOST)
                                          |ngx_atp_expect(FULL)),
                             &rq->user.id, definition->kind->name,
                             ngx_atp_json_text(definition->item, "id"), &seen,
                             text, rq->location->user_storage);
}


static void
ngx_atp_definition_stored(ngx_atp_request_t *rq)
{
    ngx_atp_definition_t  *definition = rq->data;

    switch (rq->op->status) {

    case NGX_ATP_STORE_REPEATED:
        ngx_atp_definition_refuse_name(definition);
        break;

    case NGX_ATP_STORE_BUSY:
        ngx_atp_refuse_field(rq, NULL,
                             rq->http->method == NGX_HTTP_PUT ? "mode" : "id",
                             "%s", definition->kind->in_use);
        break;

    case NGX_ATP_STORE_LOST:
        ngx_atp_refuse_field(rq, NULL, "orchestrator_id", NGX_ATP_NO_PRIMARY);
        break;

    case NGX_ATP_STORE_FULL:
        if (ngx_atp_op_number(rq->op, 0)) {
            ngx_atp_refuse(rq, NGX_ATP_E_STORAGE_FULL, NULL);
            break;
        }

        ngx_atp_refuse(rq, NGX_ATP_E_CONFLICT, "You may have %d definitions of "
                       "each kind, and 4 MiB of them in all. Delete one first.",
                       NGX_ATP_MAX_DEFINITIONS);
        break;

    default:
        ngx_atp_definition_reply(definition);
    }
}


static void
ngx_atp_definition_refuse_name(ngx_atp_definition_t *definition)
{
    ngx_atp_refuse_field(definition->rq, NULL, "name",
                         "One of your %s has this name already.",
                         definition->kind->name);
}


static void
ngx_atp_definition_reply(ngx_atp_definition_t *definition)
{
    ngx_atp_request_t  *rq = definition->rq;

    if (rq->http->method == NGX_HTTP_DELETE) {
        ngx_atp_reply(rq, NGX_HTTP_NO_CONTENT);
        return;
    }

    ngx_atp_json_write(&rq->out, "{'data':{");
    definition->kind->show(definition, definition->item);
    ngx_atp_json_write(&rq->out, "}}");

    ngx_atp_reply(rq, rq->http->method == NGX_HTTP_POST ? NGX_HTTP_CREATED
                                                        : NGX_HTTP_OK);
}
