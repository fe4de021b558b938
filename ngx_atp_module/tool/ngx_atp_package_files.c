
#include "tool/ngx_atp_package_files.h"
#include "tool/ngx_atp_payload.h"


#define NGX_ATP_PACKAGE_MAX_FILES  16
#define NGX_ATP_PACKAGE_MAX_BYTES  (40 * 1024 * 1024)

/* of the chat's files, after a name that none has */
#define NGX_ATP_PACKAGE_MAX_NAMED  50


typedef struct {
    ngx_atp_run_t                     *run;
    ngx_atp_package_files_handler_pt   handler;

    ngx_atp_shelf_t                    chat;
    ngx_atp_shelf_t                    workspace;
    ngx_array_t                        records;   /* the chat's files */

    ngx_atp_json_t                    *wanted;    /* the next name */
    off_t                              size;
    ngx_atp_op_t                      *op;
    ngx_atp_payload_t                 *payload;
} ngx_atp_package_files_t;


static void ngx_atp_package_files_listed(ngx_atp_op_t *op);
static void ngx_atp_package_files_next(ngx_atp_package_files_t *files);
static ngx_atp_json_t *ngx_atp_package_files_in_chat(
    ngx_atp_package_files_t *files, const ngx_str_t *name);
static void ngx_atp_package_files_found(ngx_atp_op_t *op);
static ngx_int_t ngx_atp_package_files_add(ngx_atp_package_files_t *files,
    const ngx_atp_shelf_t *shelf, const ngx_atp_json_t *record,
    const ngx_str_t *name);
static void ngx_atp_package_files_unknown(ngx_atp_package_files_t *files);
static void ngx_atp_package_files_loaded(ngx_atp_payload_t *payload);
static void ngx_atp_package_files_fail(ngx_atp_package_files_t *files,
    const char *fault);


static const char  ngx_atp_package_files_unread[] =
    "The files could not be read just now. The tool did not run.";


ngx_int_t
ngx_atp_package_files_load(ngx_atp_run_t *run,
    ngx_atp_package_files_handler_pt handler)
{
    ngx_atp_json_t           *names;
    ngx_atp_package_files_t  *files;

    names = ngx_atp_json_get(run->args, "files");

    if (!run->tool->takes_files
        || !ngx_atp_json_is(names, NGX_ATP_JSON_ARRAY)
        || names->count == 0)
    {
        return NGX_DONE;
    }

    files = ngx_pcalloc(run->pool, sizeof(ngx_atp_package_files_t));
    if (files == NULL) {
        return NGX_ERROR;
    }

    files->run = run;
    files->handler = handler;
    files->wanted = names->first;

    files->chat.user = run->user;
    files->chat.chat = run->chat;
    files->workspace.user = run->user;
    files->workspace.workspace = run->workspace;

    files->op = ngx_atp_op_create(run->pool, ngx_atp_package_files_listed,
                                  files);
    files->payload = ngx_atp_payload_create(run->pool, &run->user,
                                            ngx_atp_package_files_loaded,
                                            files);

    if (files->op == NULL || files->payload == NULL
        || ngx_array_init(&files->records, run->pool, 8, sizeof(void *))
           != NGX_OK)
    {
        return NGX_ERROR;
    }

    files->payload->has_connection = 1;
    files->payload->base64 = 1;
    ngx_str_set(&files->payload->after, "\"}]");

    ngx_atp_file_list_standing(files->op, &files->chat);

    return NGX_AGAIN;
}


static void
ngx_atp_package_files_listed(ngx_atp_op_t *op)
{
    ngx_str_t                 name;
    ngx_uint_t                i;
    ngx_atp_json_t           *record, **slot;
    ngx_atp_package_files_t  *files;

    files = op->data;

    if (op->status != NGX_ATP_STORE_OK) {
        goto failed;
    }

    for (i = 0; i + 1 < op->nvalues; i += 2) {
        name = ngx_atp_op_text(op, i);

        record = ngx_atp_op_json(op, i + 1, op->pool);
        if (record == NULL) {
            goto failed;
        }

        /* an upload that no message has named is not the agents' to see */

        if (ngx_strncmp(name.data, NGX_ATP_ATTACHMENT_PREFIX,
                        sizeof(NGX_ATP_ATTACHMENT_PREFIX) - 1)
            == 0
            && ngx_atp_json_get(record, "attached") == NULL)
        {
            continue;
        }

        slot = ngx_array_push(&files->records);
        if (slot == NULL) {
            goto failed;
        }

        *slot = record;
    }

    op->handler = ngx_atp_package_files_found;

    ngx_atp_package_files_next(files);

    return;

failed:

    ngx_atp_package_files_fail(files, ngx_atp_package_files_unread);
}


static void
ngx_atp_package_files_next(ngx_atp_package_files_t *files)
{
    ngx_str_t        name;
    ngx_atp_json_t  *record;

    while (files->wanted) {
        name = *ngx_atp_json_text(files->wanted, NULL);
        record = ngx_atp_package_files_in_chat(files, &name);

        if (record) {

            if (ngx_atp_package_files_add(files, &files->chat, record, &name)
                != NGX_OK)
            {
                return;
            }

            continue;
        }

        if (name.len == 0 || files->workspace.workspace.len == 0) {
            ngx_atp_package_files_unknown(files);
            return;
        }

        if (name.data[0] == '/') {
            name.data++;
            name.len--;
        }

        ngx_atp_file_find(files->op, &files->workspace, &name, 0);
        return;
    }

    ngx_atp_payload_load(files->payload);
}


/* of those with this name, the latest: a file's "id" has its time */

static ngx_atp_json_t *
ngx_atp_package_files_in_chat(ngx_atp_package_files_t *files,
    const ngx_str_t *name)
{
    ngx_uint_t       i;
    ngx_atp_json_t  *latest, **records;

    latest = NULL;
    records = files->records.elts;

    for (i = 0; i < files->records.nelts; i++) {

        if (ngx_atp_text_equal(ngx_atp_json_text(records[i], "name"), name)
            && ngx_strcmp(ngx_atp_json_text(records[i], "id")->data,
                          ngx_atp_json_text(latest, "id")->data)
               > 0)
        {
            latest = records[i];
        }
    }

    return latest;
}


static void
ngx_atp_package_files_found(ngx_atp_op_t *op)
{
    ngx_atp_json_t           *record;
    ngx_atp_package_files_t  *files;

    files = op->data;

    if (op->status == NGX_ATP_STORE_MISSING
        || op->status == NGX_ATP_STORE_CONFLICT)
    {
        ngx_atp_package_files_unknown(files);
        return;
    }

    record = ngx_atp_op_json(op, 0, op->pool);

    if (op->status != NGX_ATP_STORE_OK || record == NULL) {
        ngx_atp_package_files_fail(files, ngx_atp_package_files_unread);
        return;
    }

    if (ngx_atp_package_files_add(files, &files->workspace, record,
                                  ngx_atp_json_text(files->wanted, NULL))
        == NGX_OK)
    {
        ngx_atp_package_files_next(files);
    }
}


/* after anything but NGX_OK the handler has fired */

static ngx_int_t
ngx_atp_package_files_add(ngx_atp_package_files_t *files,
    const ngx_atp_shelf_t *shelf, const ngx_atp_json_t *record,
    const ngx_str_t *name)
{
    ngx_str_t   *before;
    ngx_uint_t   count;
    const char  *opening;

    count = files->payload->files.nelts;
    files->size += ngx_atp_json_integer(record, "size", 0);

    if (count == NGX_ATP_PACKAGE_MAX_FILES
        || files->size > NGX_ATP_PACKAGE_MAX_BYTES)
    {
        ngx_atp_package_files_fail(files, "A call takes at most 16 files, of "
                                   "40 MiB in all. The tool did not run.");
        return NGX_DECLINED;
    }

    opening = count ? "\"}," : ",\"" NGX_ATP_FILES_KEY "\":[";

    before = ngx_atp_json_format(files->run->pool, "%s{'name':%Q,'blob':'",
                                 opening, name);

    if (before == NULL
        || ngx_atp_payload_add(files->payload, shelf, record, before) != NGX_OK)
    {
        ngx_atp_package_files_fail(files, ngx_atp_package_files_unread);
        return NGX_ERROR;
    }

    files->wanted = files->wanted->next;

    return NGX_OK;
}


static void
ngx_atp_package_files_unknown(ngx_atp_package_files_t *files)
{
    ngx_uint_t        i, count;
    ngx_atp_buf_t     fault;
    ngx_atp_json_t  **records;

    records = files->records.elts;
    count = ngx_min(files->records.nelts, NGX_ATP_PACKAGE_MAX_NAMED);

    ngx_atp_buf_init(&fault, files->run->pool, NGX_ATP_MAX_RESULT);

    ngx_atp_json_write(&fault, "There is no file %J in this chat%s, so the "
                       "tool did not run. This chat has: [", files->wanted,
                       files->workspace.workspace.len ? " or its workspace"
                                                      : "");

    for (i = 0; i < count; i++) {
        ngx_atp_json_write(&fault, "%,%Q",
                           ngx_atp_json_text(records[i], "name"));
    }

    ngx_atp_buf_append(&fault, "]", sizeof("]"));

    ngx_atp_package_files_fail(files, fault.failed
                                      ? ngx_atp_package_files_unread
                                      : (char *) fault.str.data);
}


static void
ngx_atp_package_files_loaded(ngx_atp_payload_t *payload)
{
    ngx_atp_package_files_t  *files = payload->data;

    if (payload->status == NGX_ATP_STORE_OK) {
        files->run->files = payload->bytes.str;
        files->handler(files->run);

    } else if (payload->status == NGX_ATP_STORE_MISSING) {
        ngx_atp_package_files_fail(files, "One of the files has been deleted "
                                   "or replaced. The tool did not run.");

    } else {
        ngx_atp_package_files_fail(files, ngx_atp_package_files_unread);
    }
}


static void
ngx_atp_package_files_fail(ngx_atp_package_files_t *files, const char *fault)
{
    files->run->files_fault = fault;
    files->handler(files->run);
}
