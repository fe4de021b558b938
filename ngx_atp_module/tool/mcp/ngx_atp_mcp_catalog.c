
#include "tool/mcp/ngx_atp_mcp_catalog.h"


#define NGX_ATP_MCP_MAX_TITLE        256
#define NGX_ATP_MCP_MAX_NAME         64
#define NGX_ATP_MCP_MAX_DESCRIPTION  (16 * 1024)


static ngx_flag_t ngx_atp_mcp_list_is_for_model(const ngx_atp_json_t *tool);
static ngx_int_t ngx_atp_mcp_catalog_fill(ngx_atp_mcp_catalog_t *catalog,
    const ngx_atp_mcp_list_t *list);
static ngx_int_t ngx_atp_mcp_catalog_add(ngx_atp_mcp_catalog_t *catalog,
    const ngx_atp_mcp_list_t *list, ngx_atp_json_t *entry, const char **fault);
static ngx_flag_t ngx_atp_mcp_catalog_has(ngx_atp_mcp_catalog_t *catalog,
    const ngx_str_t *name);
static void ngx_atp_mcp_catalog_check_tools(ngx_atp_mcp_catalog_t *catalog,
    ngx_atp_source_t *source);
static void ngx_atp_mcp_catalog_check_approve(ngx_atp_mcp_catalog_t *catalog,
    ngx_atp_source_t *source);


void
ngx_atp_mcp_list_init(ngx_atp_mcp_list_t *list, ngx_pool_t *pool,
    ngx_atp_source_t *source)
{
    ngx_memzero(list, sizeof(ngx_atp_mcp_list_t));

    list->source = source;

    ngx_atp_buf_init(&list->entries, pool, NGX_ATP_MCP_MAX_LIST);
}


ngx_int_t
ngx_atp_mcp_list_add(ngx_atp_mcp_list_t *list,
    const ngx_atp_redactor_t *redactor, ngx_atp_json_t *tools)
{
    size_t           before;
    ngx_str_t       *title, description;
    ngx_array_t     *wanted;
    ngx_atp_json_t  *tool, *schema;

    wanted = list->source->tools;

    ngx_atp_json_each(tool, tools) {
        title = ngx_atp_json_text(tool, "name");
        description = *ngx_atp_json_text(tool, "description");
        schema = ngx_atp_json_get(tool, "inputSchema");

        if ((wanted && !ngx_atp_text_listed(wanted, title))
            || !ngx_atp_mcp_list_is_for_model(tool))
        {
            continue;
        }

        if (list->count == NGX_ATP_MCP_MAX_TOOLS) {
            return NGX_DONE;
        }

        if (ngx_atp_redact_json(redactor, schema) != NGX_OK
            || ngx_atp_redact_within(redactor, &description,
                                     NGX_ATP_MCP_MAX_DESCRIPTION)
               == NGX_ERROR)
        {
            return NGX_ERROR;
        }

        before = list->entries.str.len;

        ngx_atp_json_write(&list->entries, "%,[%Q,%Q,%J,%b]",
                           title, &description, schema,
                           ngx_atp_json_flag(ngx_atp_json_get(tool, "_meta"),
                                             NGX_ATP_FILES_KEY, 0));

        if (list->entries.failed) {
            list->entries.str.len = before;

            return list->entries.failed == NGX_ATP_BUF_TOO_LARGE ? NGX_DONE
                                                                 : NGX_ERROR;
        }

        list->count++;
    }

    return NGX_OK;
}


/* not so a tool that runs only as a task, or only from an MCP App's page */

static ngx_flag_t
ngx_atp_mcp_list_is_for_model(const ngx_atp_json_t *tool)
{
    ngx_atp_json_t  *execution, *ui, *visibility;

    static ngx_str_t  model = ngx_string("model");

    execution = ngx_atp_json_get(tool, "execution");
    ui = ngx_atp_json_get(ngx_atp_json_get(tool, "_meta"), "ui");
    visibility = ngx_atp_json_get(ui, "visibility");

    if (ngx_atp_text_is(ngx_atp_json_text(execution, "taskSupport"),
                        "required"))
    {
        return 0;
    }

    return !ngx_atp_json_is(visibility, NGX_ATP_JSON_ARRAY)
           || ngx_atp_json_lists(visibility, &model);
}


ngx_atp_mcp_catalog_t *
ngx_atp_mcp_catalog_create(const ngx_atp_mcp_list_t *list,
    ngx_atp_mcp_catalog_t *earlier, ngx_log_t *log)
{
    ngx_pool_t             *pool;
    ngx_atp_source_t       *source;
    ngx_atp_mcp_catalog_t  *catalog;

    if (earlier
        && earlier->stateless == list->stateless
        && ngx_atp_text_equal(&earlier->instructions, &list->instructions)
        && ngx_atp_text_equal(&earlier->entries, &list->entries.str))
    {
        earlier->holders++;
        return earlier;
    }

    pool = ngx_create_pool(4096, log);
    if (pool == NULL) {
        return NULL;
    }

    catalog = ngx_pcalloc(pool, sizeof(ngx_atp_mcp_catalog_t));

    if (catalog) {
        catalog->pool = pool;
        catalog->holders = 1;
        catalog->stateless = list->stateless;
    }

    if (catalog == NULL || ngx_atp_mcp_catalog_fill(catalog, list) != NGX_OK) {
        ngx_destroy_pool(pool);
        return NULL;
    }

    source = list->source;

    ngx_atp_mcp_catalog_check_tools(catalog, source);
    ngx_atp_mcp_catalog_check_approve(catalog, source);

    return catalog;
}


static ngx_int_t
ngx_atp_mcp_catalog_fill(ngx_atp_mcp_catalog_t *catalog,
    const ngx_atp_mcp_list_t *list)
{
    ngx_str_t       *text;
    const char      *fault;
    ngx_atp_json_t  *entries, *entry;

    text = ngx_atp_json_format(catalog->pool, "[%V]", &list->entries.str);

    if (text == NULL
        || ngx_atp_text_copy(catalog->pool, &catalog->instructions,
                             &list->instructions)
           != NGX_OK
        || ngx_array_init(&catalog->tools, catalog->pool, list->count + 1,
                          sizeof(ngx_atp_tool_t))
           != NGX_OK)
    {
        return NGX_ERROR;
    }

    catalog->entries.data = text->data + 1;
    catalog->entries.len = text->len - 2;

    entries = ngx_atp_json_parse(catalog->pool, text, NGX_ATP_JSON_STORED,
                                 NULL);
    if (entries == NULL) {
        return NGX_ERROR;
    }

    ngx_atp_json_each(entry, entries) {

        switch (ngx_atp_mcp_catalog_add(catalog, list, entry, &fault)) {

        case NGX_OK:
            continue;

        case NGX_DECLINED:
            text = ngx_atp_json_format(catalog->pool, "%J", entry->first);
            break;

        default:
            return NGX_ERROR;
        }

        if (text) {
            ngx_log_error(NGX_LOG_ERR, catalog->pool->log, 0,
                          "atp: tool %V of \"%V\" is left out: %s; correct it "
                          "at the server, or name the others in \"tools\"",
                          text, &list->source->name, fault);
        }
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_mcp_catalog_add(ngx_atp_mcp_catalog_t *catalog,
    const ngx_atp_mcp_list_t *list, ngx_atp_json_t *entry, const char **fault)
{
    ngx_int_t              rc;
    ngx_str_t             *title, *reserved, name;
    ngx_atp_tool_t        *tool;
    ngx_atp_source_t      *source;
    ngx_atp_mcp_schema_t  *schema;

    source = list->source;
    title = &ngx_atp_json_at(entry, 0)->text;

    if (title->len == 0 || title->len > NGX_ATP_MCP_MAX_TITLE) {
        *fault = "its name is empty or too long";
        return NGX_DECLINED;
    }

    schema = ngx_pcalloc(catalog->pool, sizeof(ngx_atp_mcp_schema_t));
    reserved = ngx_atp_mcp_connect_title(catalog->pool, source);

    if (schema == NULL
        || reserved == NULL
        || ngx_atp_mcp_legal_name(catalog->pool, title, &name) != NGX_OK)
    {
        return NGX_ERROR;
    }

    if (ngx_atp_mcp_catalog_has(catalog, &name)
        || (source->settings && ngx_atp_text_equal(title, reserved)))
    {
        *fault = "its name is taken";
        return NGX_DECLINED;
    }

    rc = ngx_atp_mcp_schema_check(catalog->pool, ngx_atp_json_at(entry, 2),
                                  list->stateless, schema);
    if (rc != NGX_OK) {
        *fault = schema->fault;
        return rc;
    }

    tool = ngx_array_push(&catalog->tools);
    if (tool == NULL) {
        return NGX_ERROR;
    }

    ngx_memzero(tool, sizeof(ngx_atp_tool_t));

    tool->function.name = name;
    tool->function.description = ngx_atp_json_at(entry, 1)->text;
    tool->function.parameters = ngx_atp_json_at(entry, 2);
    tool->title = *title;
    tool->source = source;
    tool->data = schema;
    tool->idempotent = ngx_atp_text_listed(source->idempotent, title);
    tool->approve = ngx_atp_text_listed(source->approve, title);
    tool->takes_files = source->package_pool && list->stateless
                        && ngx_atp_json_flag(ngx_atp_json_at(entry, 3), NULL,
                                             0);

    return NGX_OK;
}


static ngx_flag_t
ngx_atp_mcp_catalog_has(ngx_atp_mcp_catalog_t *catalog, const ngx_str_t *name)
{
    ngx_uint_t       i;
    ngx_atp_tool_t  *tool;

    tool = catalog->tools.elts;

    for (i = 0; i < catalog->tools.nelts; i++) {
        if (ngx_atp_text_equal(&tool[i].function.name, name)) {
            return 1;
        }
    }

    return 0;
}


static void
ngx_atp_mcp_catalog_check_tools(ngx_atp_mcp_catalog_t *catalog,
    ngx_atp_source_t *source)
{
    ngx_str_t   *name;
    ngx_uint_t   i;

    for (i = 0; source->tools && i < source->tools->nelts; i++) {
        name = (ngx_str_t *) source->tools->elts + i;

        if (ngx_atp_mcp_catalog_find(catalog, name) == NULL) {
            ngx_log_error(NGX_LOG_WARN, catalog->pool->log, 0,
                          "atp: \"tools\" names \"%V\", which \"%V\" does not "
                          "offer", name, &source->name);
        }
    }
}


/* a misspelt name, or a tool that was renamed, could mean any of the tools */

static void
ngx_atp_mcp_catalog_check_approve(ngx_atp_mcp_catalog_t *catalog,
    ngx_atp_source_t *source)
{
    ngx_str_t       *name;
    ngx_uint_t       i, n;
    ngx_atp_tool_t  *tools;

    tools = catalog->tools.elts;

    for (i = 0; source->approve && i < source->approve->nelts; i++) {
        name = (ngx_str_t *) source->approve->elts + i;

        if (ngx_atp_mcp_catalog_find(catalog, name)) {
            continue;
        }

        ngx_log_error(NGX_LOG_ERR, catalog->pool->log, 0,
                      "atp: \"approve\" names \"%V\", which \"%V\" does not "
                      "offer; all its tools need an approval until the name is "
                      "corrected or removed", name, &source->name);

        for (n = 0; n < catalog->tools.nelts; n++) {
            tools[n].approve = 1;
        }
    }
}


ngx_int_t
ngx_atp_mcp_catalog_hold(ngx_atp_mcp_catalog_t *catalog, ngx_pool_t *pool)
{
    ngx_pool_cleanup_t  *cln;

    cln = ngx_pool_cleanup_add(pool, 0);
    if (cln == NULL) {
        return NGX_ERROR;
    }

    cln->handler = ngx_atp_mcp_catalog_release;
    cln->data = catalog;

    catalog->holders++;

    return NGX_OK;
}


void
ngx_atp_mcp_catalog_release(void *data)
{
    ngx_atp_mcp_catalog_t  *catalog = data;

    if (catalog && --catalog->holders == 0) {
        ngx_destroy_pool(catalog->pool);
    }
}


ngx_atp_tool_t *
ngx_atp_mcp_catalog_find(ngx_atp_mcp_catalog_t *catalog, const ngx_str_t *title)
{
    ngx_atp_tool_t  *tool, *end;

    tool = catalog->tools.elts;

    for (end = tool + catalog->tools.nelts; tool < end; tool++) {
        if (ngx_atp_text_equal(&tool->title, title)) {
            return tool;
        }
    }

    return NULL;
}


ngx_int_t
ngx_atp_mcp_legal_name(ngx_pool_t *pool, const ngx_str_t *title,
    ngx_str_t *name)
{
    size_t      i;
    u_char      c, lower;
    ngx_flag_t  legal;

    name->data = ngx_pnalloc(pool, NGX_ATP_MCP_MAX_NAME);
    if (name->data == NULL) {
        return NGX_ERROR;
    }

    name->len = ngx_min(title->len, NGX_ATP_MCP_MAX_NAME);

    for (i = 0; i < name->len; i++) {
        c = title->data[i];
        lower = c | 0x20;

        legal = (lower >= 'a' && lower <= 'z');

        if (i > 0 && ((c >= '0' && c <= '9') || c == '-')) {
            legal = 1;
        }

        name->data[i] = legal ? c : '_';
    }

    /* a checksum keeps "cal.add" apart from "cal_add", listed or not */

    if (!ngx_atp_text_equal(name, title)) {
        i = ngx_min(name->len, NGX_ATP_MCP_MAX_NAME - sizeof("_01234567") + 1);

        name->len = ngx_sprintf(name->data + i, "_%08xD",
                                ngx_crc32_long(title->data, title->len))
                    - name->data;
    }

    return NGX_OK;
}


ngx_str_t *
ngx_atp_mcp_connect_title(ngx_pool_t *pool, const ngx_atp_source_t *source)
{
    return ngx_atp_json_format(pool, "connect_%V", &source->name);
}
