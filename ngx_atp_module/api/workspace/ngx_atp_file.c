
/*
 * The files of a workspace.  "rq->data" is the path, as it is stored.
 */


#include "api/ngx_atp_request_store.h"
#include "api/workspace/ngx_atp_download.h"
#include "api/workspace/ngx_atp_workspace.h"
#include "codec/ngx_atp_file_type.h"
#include "codec/ngx_atp_path.h"
#include "codec/time/ngx_atp_time.h"


#define NGX_ATP_FILES  "/workspaces/{w}/files"

#define NGX_ATP_FILE_STATUSES                                                 \
    (ngx_atp_expect(MISSING)|ngx_atp_expect(CONFLICT)                         \
     |ngx_atp_expect(REPEATED)|ngx_atp_expect(FULL))

#define ngx_atp_workspace_shelf(rq)                                           \
    (&(ngx_atp_shelf_t) { .user = (rq)->user.id,                              \
                          .workspace = (rq)->workspace_id })


static void ngx_atp_file_open(ngx_atp_request_t *rq, ngx_str_t *path,
    ngx_atp_handler_pt next);
static ngx_int_t ngx_atp_file_check_reply(ngx_atp_request_t *rq,
    const char *conflict);
static void ngx_atp_file_get(ngx_atp_request_t *rq);
static void ngx_atp_file_get_opened(ngx_atp_request_t *rq);
static void ngx_atp_file_found(ngx_atp_request_t *rq);
static void ngx_atp_file_listed(ngx_atp_request_t *rq);
static void ngx_atp_file_write_entry(ngx_atp_request_t *rq,
    const ngx_str_t *path, ngx_int_t record);
static void ngx_atp_file_save(ngx_atp_request_t *rq);
static void ngx_atp_file_save_opened(ngx_atp_request_t *rq);
static void ngx_atp_file_saved(ngx_atp_request_t *rq);
static void ngx_atp_file_delete(ngx_atp_request_t *rq);
static void ngx_atp_file_delete_opened(ngx_atp_request_t *rq);
static void ngx_atp_file_deleted(ngx_atp_request_t *rq);
static void ngx_atp_file_download(ngx_atp_request_t *rq);
static void ngx_atp_file_download_opened(ngx_atp_request_t *rq);
static void ngx_atp_file_download_found(ngx_atp_request_t *rq);
static void ngx_atp_file_convert(ngx_atp_request_t *rq);


const ngx_atp_route_t  ngx_atp_file_routes[] = {

    { NGX_HTTP_GET, NGX_ATP_FILES, 0, ngx_atp_file_get, NULL },

    { NGX_HTTP_POST, NGX_ATP_FILES,
      NGX_ATP_ROUTE_JSON, ngx_atp_file_save, NULL },

    { NGX_HTTP_PUT, NGX_ATP_FILES,
      NGX_ATP_ROUTE_JSON, ngx_atp_file_save, NULL },

    { NGX_HTTP_DELETE, NGX_ATP_FILES, 0, ngx_atp_file_delete, NULL },

    { NGX_HTTP_GET, NGX_ATP_FILES "/download", 0, ngx_atp_file_download, NULL },

    { NGX_HTTP_POST, NGX_ATP_FILES "/convert-to-pdf",
      0, ngx_atp_file_convert, ngx_atp_workspace_open },

    { 0, NULL, 0, NULL, NULL }
};


static const ngx_atp_field_t  ngx_atp_file_fields[] = {
    { "path", NGX_ATP_JSON_STRING, NGX_ATP_FIELD_REQUIRED, 0, 0 },
    { "content", NGX_ATP_JSON_STRING, NGX_ATP_FIELD_REQUIRED, 1, 0 },
    { NULL, 0, 0, 0, 0 }
};


static const ngx_atp_error_t  ngx_atp_file_bad_path = {
    422, "invalid_path", NULL, "Give a \"path\", such as \"/notes/plan.md\"."
};

static const ngx_atp_error_t  ngx_atp_file_too_large = {
    422, "file_too_large", NULL, "A workspace file may have at most 1 MiB."
};

static const ngx_atp_error_t  ngx_atp_file_no_pdf = {
    422, "file_service_error", "not_supported",
    "This server does not make PDFs. Download the file and convert it."
};

static const ngx_atp_error_t  ngx_atp_file_missing = {
    NGX_HTTP_NOT_FOUND, "file_not_found", NULL, "There is no such file."
};

static const ngx_atp_error_t  ngx_atp_file_conflict = {
    NGX_HTTP_CONFLICT, "file_conflict", NULL,
    "The file exists. Use PUT to replace it."
};


static void
ngx_atp_file_open(ngx_atp_request_t *rq, ngx_str_t *path,
    ngx_atp_handler_pt next)
{
    const char  *fault;

    if (path == NULL) {
        ngx_atp_refuse_as(rq, &ngx_atp_file_bad_path, NULL);
        return;
    }

    /* ATP sends a path with its first slash, and returns it without */

    if (path->len && path->data[0] == '/') {
        path->data++;
        path->len--;
    }

    fault = ngx_atp_path_fault(path);

    if (fault) {
        ngx_atp_refuse_as(rq, &ngx_atp_file_bad_path, "%s", fault);
        return;
    }

    rq->data = path;

    ngx_atp_workspace_open(rq, next);
}


/* after anything but NGX_OK the request has been refused */

static ngx_int_t
ngx_atp_file_check_reply(ngx_atp_request_t *rq, const char *conflict)
{
    switch (rq->op->status) {

    case NGX_ATP_STORE_OK:
        return NGX_OK;

    case NGX_ATP_STORE_MISSING:
        ngx_atp_refuse_as(rq, &ngx_atp_file_missing, NULL);
        break;

    case NGX_ATP_STORE_REPEATED:
        ngx_atp_refuse_as(rq, &ngx_atp_file_conflict, NULL);
        break;

    case NGX_ATP_STORE_CONFLICT:
        ngx_atp_refuse_as(rq, &ngx_atp_file_conflict, "%s", conflict);
        break;

    default:
        if (ngx_atp_storage_full(rq->op)) {
            ngx_atp_refuse(rq, NGX_ATP_E_STORAGE_FULL, NULL);

        } else {
            ngx_atp_refuse_status(rq, rq->op->status);
        }
    }

    return NGX_DECLINED;
}


static void
ngx_atp_file_get(ngx_atp_request_t *rq)
{
    ngx_atp_file_open(rq, ngx_atp_request_arg(rq, "path"),
                      ngx_atp_file_get_opened);
}


static void
ngx_atp_file_get_opened(ngx_atp_request_t *rq)
{
    ngx_atp_file_find(ngx_atp_then(rq, ngx_atp_file_found,
                                   NGX_ATP_FILE_STATUSES),
                      ngx_atp_workspace_shelf(rq), rq->data, 1);
}


static void
ngx_atp_file_found(ngx_atp_request_t *rq)
{
    ngx_str_t  *prefix;

    if (rq->op->status == NGX_ATP_STORE_CONFLICT) {
        prefix = ngx_atp_path_prefix(rq->pool, rq->data);

        if (prefix == NULL) {
            ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);
            return;
        }

        ngx_atp_file_list(ngx_atp_then(rq, ngx_atp_file_listed, 0),
                          ngx_atp_workspace_shelf(rq), prefix);

    } else if (ngx_atp_file_check_reply(rq, "") == NGX_OK) {
        ngx_atp_json_write(&rq->out, "{'data':");
        ngx_atp_file_write_entry(rq, rq->data, 0);
        ngx_atp_json_write(&rq->out, ",'content':%Q}}",
                           ngx_atp_op_value(rq->op, 1));

        ngx_atp_reply(rq, NGX_HTTP_OK);
    }
}


static void
ngx_atp_file_listed(ngx_atp_request_t *rq)
{
    u_char      *slash;
    ngx_str_t   *directory, path, previous = ngx_string("");
    ngx_uint_t   i;

    directory = rq->data;

    ngx_atp_json_write(&rq->out, "{'data':");
    ngx_atp_file_write_entry(rq, directory, NGX_DECLINED);
    ngx_atp_json_write(&rq->out, ",'entries':[");

    for (i = 0; i + 1 < rq->op->nvalues; i += 2) {
        path = ngx_atp_op_text(rq->op, i);

        slash = ngx_strlchr(path.data + directory->len + 1,
                            path.data + path.len, '/');
        if (slash) {
            path.len = slash - path.data;
        }

        /* the files of one directory are next to each other */

        if (!ngx_atp_text_equal(&path, &previous)) {
            ngx_atp_json_write(&rq->out, "%,");
            ngx_atp_file_write_entry(rq, &path,
                                     slash ? NGX_DECLINED : (ngx_int_t) i + 1);
            ngx_atp_json_write(&rq->out, "}");
        }

        previous = path;
    }

    ngx_atp_json_write(&rq->out, "]}}");

    ngx_atp_reply(rq, NGX_HTTP_OK);
}


/*
 * Leaves the object open.  "record" says which of the reply's values that is,
 * or is NGX_DECLINED for a directory.
 */

static void
ngx_atp_file_write_entry(ngx_atp_request_t *rq, const ngx_str_t *path,
    ngx_int_t record)
{
    ngx_str_t        name;
    ngx_atp_json_t  *file;

    name = ngx_atp_path_name(path);
    file = NULL;

    if (record != NGX_DECLINED) {
        file = ngx_atp_op_json(rq->op, record, rq->pool);

        if (file == NULL) {
            rq->out.failed = NGX_ATP_BUF_NO_MEMORY;
        }
    }

    ngx_atp_json_write(&rq->out, "{'path':%Q,'name':%Q,'type':%q,'size':%L,"
                       "'modified_at':%T,'mime_type':%Q", path, &name,
                       file ? "file" : "directory",
                       ngx_atp_json_integer(file, "size", 0),
                       ngx_atp_json_integer(file, "time", 0),
                       file ? ngx_atp_file_type_or_plain(path) : NULL);
}


static void
ngx_atp_file_save(ngx_atp_request_t *rq)
{
    if (ngx_atp_check_fields(rq, ngx_atp_file_fields) != NGX_OK) {
        return;
    }

    if (ngx_atp_json_text(rq->body, "content")->len
        > NGX_ATP_MAX_WORKSPACE_FILE)
    {
        ngx_atp_refuse_as(rq, &ngx_atp_file_too_large, NULL);
        return;
    }

    ngx_atp_file_open(rq, ngx_atp_json_string(rq->body, "path"),
                      ngx_atp_file_save_opened);
}


static void
ngx_atp_file_save_opened(ngx_atp_request_t *rq)
{
    ngx_atp_piece_t  piece = { 0 };

    piece.name = *(ngx_str_t *) rq->data;
    piece.bytes = *ngx_atp_json_text(rq->body, "content");
    piece.room = rq->location->user_storage;
    piece.mode = rq->http->method == NGX_HTTP_POST ? NGX_ATP_FILE_CREATE
                                                   : NGX_ATP_FILE_REPLACE;

    if (piece.name.len == 0) {
        ngx_atp_refuse_as(rq, &ngx_atp_file_bad_path, "Name a file below /.");

    } else if (ngx_atp_id_new(&piece.id, NGX_ATP_FILE_PREFIX, ngx_atp_now())
               != NGX_OK)
    {
        ngx_atp_refuse(rq, NGX_ATP_E_INTERNAL, NULL);

    } else {
        ngx_atp_file_write(ngx_atp_then(rq, ngx_atp_file_saved,
                                        NGX_ATP_FILE_STATUSES),
                           ngx_atp_workspace_shelf(rq), &piece);
    }
}


static void
ngx_atp_file_saved(ngx_atp_request_t *rq)
{
    if (ngx_atp_file_check_reply(rq, "The path is that of a directory, or "
                                 "lies below a file.")
        != NGX_OK)
    {
        return;
    }

    ngx_atp_json_write(&rq->out, "{'data':");
    ngx_atp_file_write_entry(rq, rq->data, 0);
    ngx_atp_json_write(&rq->out, "}}");

    ngx_atp_reply(rq, rq->http->method == NGX_HTTP_POST ? NGX_HTTP_CREATED
                                                        : NGX_HTTP_OK);
}


static void
ngx_atp_file_delete(ngx_atp_request_t *rq)
{
    ngx_atp_file_open(rq, ngx_atp_request_arg(rq, "path"),
                      ngx_atp_file_delete_opened);
}


static void
ngx_atp_file_delete_opened(ngx_atp_request_t *rq)
{
    ngx_str_t  *path;

    path = rq->data;

    if (path->len == 0) {
        ngx_atp_refuse_as(rq, &ngx_atp_file_conflict,
                          "The root cannot be deleted.");
        return;
    }

    ngx_atp_file_remove(ngx_atp_then(rq, ngx_atp_file_deleted,
                                     NGX_ATP_FILE_STATUSES),
                        ngx_atp_workspace_shelf(rq), path,
                        ngx_atp_request_flag(rq, "recursive"));
}


static void
ngx_atp_file_deleted(ngx_atp_request_t *rq)
{
    if (ngx_atp_file_check_reply(rq, "The directory has files. Add "
                                 "recursive=true to delete them too.")
        == NGX_OK)
    {
        ngx_atp_reply(rq, NGX_HTTP_NO_CONTENT);
    }
}


static void
ngx_atp_file_download(ngx_atp_request_t *rq)
{
    ngx_atp_file_open(rq, ngx_atp_request_arg(rq, "path"),
                      ngx_atp_file_download_opened);
}


static void
ngx_atp_file_download_opened(ngx_atp_request_t *rq)
{
    ngx_atp_file_find(ngx_atp_then(rq, ngx_atp_file_download_found,
                                   NGX_ATP_FILE_STATUSES),
                      ngx_atp_workspace_shelf(rq), rq->data, 0);
}


static void
ngx_atp_file_download_found(ngx_atp_request_t *rq)
{
    ngx_str_t  *path = rq->data;

    if (ngx_atp_file_check_reply(rq, "A directory cannot be downloaded.")
        != NGX_OK)
    {
        return;
    }

    *path = ngx_atp_path_name(path);

    ngx_atp_download(rq, ngx_atp_workspace_shelf(rq),
                     ngx_atp_op_json(rq->op, 0, rq->pool), path,
                     ngx_atp_file_type_or_plain(path));
}


/* text in any script takes fonts and a layout engine, which nginx lacks */

static void
ngx_atp_file_convert(ngx_atp_request_t *rq)
{
    ngx_atp_refuse_as(rq, &ngx_atp_file_no_pdf, NULL);
}
