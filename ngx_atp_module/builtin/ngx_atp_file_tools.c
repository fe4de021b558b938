
/*
 * The built-in tools over the files of the chat's workspace.
 */


#include "codec/ngx_atp_file_type.h"
#include "codec/ngx_atp_path.h"
#include "store/ngx_atp_files.h"
#include "turn/call/ngx_atp_builtin.h"
#include "turn/call/ngx_atp_call.h"


#define NGX_ATP_READ_SIZE       (32 * 1024)

#define NGX_ATP_SEARCH_SIZE     (32 * 1024 * 1024)
#define NGX_ATP_SEARCH_MATCHES  100
#define NGX_ATP_SEARCH_EXCERPT  240

#define NGX_ATP_PATH_PARAMETER                                                \
    "'path':{'type':'string','description':'Such as /notes/plan.md.'}"

#define NGX_ATP_DIRECTORY_PARAMETER                                           \
    "'path':{'type':'string','description':'A directory; / if absent.'}"


typedef struct {
    ngx_atp_run_t    *run;
    ngx_atp_op_t     *op;
    ngx_atp_shelf_t   shelf;
    ngx_str_t         path;
    ngx_atp_buf_t     out;

    /* of a search */
    ngx_str_t         query;       /* in lower case */
    ngx_array_t       paths;
    ngx_uint_t        current;
    ngx_uint_t        matches;
    size_t            searched;
} ngx_atp_file_tool_t;


static ngx_atp_file_tool_t *ngx_atp_file_tool_begin(ngx_atp_run_t *run,
    ngx_atp_op_handler_pt handler);
static ngx_str_t ngx_atp_file_tool_trim(ngx_str_t path);
static ngx_int_t ngx_atp_file_tool_check(ngx_atp_op_t *op);
static void ngx_atp_file_tool_list(ngx_atp_file_tool_t *work);
static void ngx_atp_file_tool_end(ngx_atp_file_tool_t *work, const char *empty);
static void ngx_atp_list_start(ngx_atp_run_t *run);
static void ngx_atp_list_listed(ngx_atp_op_t *op);
static void ngx_atp_read_start(ngx_atp_run_t *run);
static void ngx_atp_read_found(ngx_atp_op_t *op);
static void ngx_atp_search_start(ngx_atp_run_t *run);
static void ngx_atp_search_located(ngx_atp_op_t *op);
static void ngx_atp_search_listed(ngx_atp_op_t *op);
static void ngx_atp_search_next(ngx_atp_file_tool_t *work);
static void ngx_atp_search_found(ngx_atp_op_t *op);
static void ngx_atp_search_text(ngx_atp_file_tool_t *work,
    const ngx_str_t *path, const ngx_str_t *text);
static void ngx_atp_write_start(ngx_atp_run_t *run);
static void ngx_atp_write_written(ngx_atp_op_t *op);


const ngx_atp_builtin_t  ngx_atp_list_tool = {
    "list",
    "Lists the files of the workspace, in a directory and below it, with "
    "their sizes.",
    "{'type':'object','properties':{" NGX_ATP_DIRECTORY_PARAMETER "}}",
    "knowledge",
    ngx_atp_list_start,
    NULL
};


const ngx_atp_builtin_t  ngx_atp_read_tool = {
    "read",
    "Reads a text file of the workspace. A long one comes in parts.",
    "{'type':'object','properties':{" NGX_ATP_PATH_PARAMETER ",'offset':{"
    "'type':'integer','minimum':0,'description':'The byte to start at, as an "
    "earlier part or a search gave it.'}},'required':['path']}",
    "knowledge",
    ngx_atp_read_start,
    NULL
};


const ngx_atp_builtin_t  ngx_atp_search_tool = {
    "search",
    "Finds the lines in the files of the workspace that contain a text.",
    "{'type':'object','properties':{'query':{'type':'string','minLength':1,"
    "'maxLength':200,'description':'Literal text; the case of A to Z does not "
    "matter.'}," NGX_ATP_DIRECTORY_PARAMETER "},'required':['query']}",
    "knowledge",
    ngx_atp_search_start,
    NULL
};


const ngx_atp_builtin_t  ngx_atp_write_tool = {
    "write",
    "Makes or replaces a text file of the workspace, and gives it to the user.",
    "{'type':'object','properties':{" NGX_ATP_PATH_PARAMETER ",'content':{"
    "'type':'string','minLength':1,'description':'The whole file.'}},"
    "'required':['path','content']}",
    "knowledge",
    ngx_atp_write_start,
    NULL
};


/* on failure, it ends the run and returns NULL */

static ngx_atp_file_tool_t *
ngx_atp_file_tool_begin(ngx_atp_run_t *run, ngx_atp_op_handler_pt handler)
{
    ngx_str_t             path;
    const char           *fault;
    ngx_atp_turn_t       *turn;
    ngx_atp_file_tool_t  *work;

    turn = ngx_atp_run_call(run)->agent->turn;
    path = ngx_atp_file_tool_trim(*ngx_atp_json_text(run->args, "path"));

    fault = ngx_atp_path_fault(&path);

    if (fault) {
        ngx_atp_run_fail(run, "%s", fault);
        return NULL;
    }

    work = ngx_pcalloc(run->pool, sizeof(ngx_atp_file_tool_t));

    if (work) {
        work->op = ngx_atp_op_create(run->pool, handler, work);
    }

    if (work == NULL || work->op == NULL) {
        ngx_atp_turn_break(turn);
        return NULL;
    }

    work->run = run;
    work->shelf.workspace = turn->terms.workspace;
    work->path = path;
    work->shelf.user = turn->user;

    ngx_atp_buf_init(&work->out, run->pool, 64 * NGX_ATP_MAX_RESULT);

    return work;
}


/* models write "notes/", "./notes" and "." as well as "/notes" */

static ngx_str_t
ngx_atp_file_tool_trim(ngx_str_t path)
{
    if (path.len && path.data[0] == '.'
        && (path.len == 1 || path.data[1] == '/'))
    {
        path.data++;
        path.len--;
    }

    if (path.len && path.data[0] == '/') {
        path.data++;
        path.len--;
    }

    if (path.len && path.data[path.len - 1] == '/') {
        path.len--;
    }

    return path;
}


/* unless the operation has succeeded, fails the run with the reason */

static ngx_int_t
ngx_atp_file_tool_check(ngx_atp_op_t *op)
{
    const char           *fault;
    ngx_atp_file_tool_t  *work;

    work = op->data;

    switch (op->status) {

    case NGX_ATP_STORE_OK:
        return NGX_OK;

    case NGX_ATP_STORE_MISSING:
        fault = "There is no such file or directory.";
        break;

    case NGX_ATP_STORE_CONFLICT:
        fault = "The path is that of a directory, or lies below a file.";
        break;

    case NGX_ATP_STORE_FULL:
        fault = ngx_atp_storage_full(op)
                ? "The user's storage is full, so nothing was written."
                : "The workspace has as many files as is allowed.";
        break;

    default:
        fault = "The files cannot be reached just now. Try again.";
    }

    ngx_atp_run_fail(work->run, "%s", fault);

    return NGX_DECLINED;
}


static void
ngx_atp_file_tool_list(ngx_atp_file_tool_t *work)
{
    ngx_str_t  *prefix;

    prefix = ngx_atp_path_prefix(work->run->pool, &work->path);

    if (prefix == NULL) {
        ngx_atp_turn_break(ngx_atp_run_call(work->run)->agent->turn);
        return;
    }

    ngx_atp_file_list(work->op, &work->shelf, prefix);
}


static void
ngx_atp_file_tool_end(ngx_atp_file_tool_t *work, const char *empty)
{
    if (work->out.failed) {
        ngx_atp_turn_break(ngx_atp_run_call(work->run)->agent->turn);
        return;
    }

    ngx_atp_run_succeed(work->run, "%V%s", &work->out.str,
                        work->out.str.len ? "" : empty);
}


static void
ngx_atp_list_start(ngx_atp_run_t *run)
{
    ngx_atp_file_tool_t  *work;

    work = ngx_atp_file_tool_begin(run, ngx_atp_list_listed);

    if (work) {
        ngx_atp_file_tool_list(work);
    }
}


static void
ngx_atp_list_listed(ngx_atp_op_t *op)
{
    ngx_uint_t            i;
    ngx_atp_json_t       *file;
    ngx_atp_file_tool_t  *work;

    work = op->data;

    if (ngx_atp_file_tool_check(op) != NGX_OK) {
        return;
    }

    for (i = 0; i + 1 < op->nvalues; i += 2) {
        file = ngx_atp_op_json(op, i + 1, op->pool);

        ngx_atp_json_write(&work->out, "/%V (%L bytes)\n",
                           ngx_atp_op_value(op, i),
                           ngx_atp_json_integer(file, "size", 0));
    }

    ngx_atp_file_tool_end(work, "There are no files below this path.");
}


static void
ngx_atp_read_start(ngx_atp_run_t *run)
{
    ngx_atp_file_tool_t  *work;

    work = ngx_atp_file_tool_begin(run, ngx_atp_read_found);

    if (work) {
        ngx_atp_file_find(work->op, &work->shelf, &work->path, 1);
    }
}


static void
ngx_atp_read_found(ngx_atp_op_t *op)
{
    size_t                start;
    uint64_t              offset;
    ngx_str_t             text, part;
    ngx_atp_file_tool_t  *work;

    work = op->data;

    if (ngx_atp_file_tool_check(op) != NGX_OK) {
        return;
    }

    text = ngx_atp_op_text(op, 1);

    offset = ngx_atp_json_integer(work->run->args, "offset", 0);
    start = ngx_atp_text_fit(&text, ngx_min(offset, text.len));

    part.data = text.data + start;
    part.len = text.len - start;
    part.len = ngx_atp_text_fit(&part, NGX_ATP_READ_SIZE);

    ngx_atp_buf_add(&work->out, &part);

    if (start + part.len < text.len) {
        ngx_atp_json_write(&work->out, "\n[The file has %i bytes. Read on with "
                           "offset %i.]", text.len, start + part.len);
    }

    ngx_atp_file_tool_end(work, "[The file ends before that offset.]");
}


static void
ngx_atp_search_start(ngx_atp_run_t *run)
{
    ngx_atp_file_tool_t  *work;

    work = ngx_atp_file_tool_begin(run, ngx_atp_search_located);
    if (work == NULL) {
        return;
    }

    if (ngx_atp_text_copy(run->pool, &work->query,
                          ngx_atp_json_text(run->args, "query"))
        != NGX_OK
        || ngx_array_init(&work->paths, run->pool, 16, sizeof(ngx_str_t))
           != NGX_OK)
    {
        ngx_atp_turn_break(ngx_atp_run_call(run)->agent->turn);
        return;
    }

    ngx_strlow(work->query.data, work->query.data, work->query.len);

    ngx_atp_file_find(work->op, &work->shelf, &work->path, 1);
}


static void
ngx_atp_search_located(ngx_atp_op_t *op)
{
    ngx_atp_file_tool_t  *work = op->data;

    /* the path is a directory's */

    if (op->status == NGX_ATP_STORE_CONFLICT) {
        op->handler = ngx_atp_search_listed;
        ngx_atp_file_tool_list(work);

    } else if (ngx_atp_file_tool_check(op) == NGX_OK) {
        ngx_atp_search_text(work, &work->path, ngx_atp_op_value(op, 1));
        ngx_atp_search_next(work);
    }
}


static void
ngx_atp_search_listed(ngx_atp_op_t *op)
{
    ngx_str_t            *path;
    ngx_uint_t            i;
    ngx_atp_file_tool_t  *work;

    work = op->data;

    if (ngx_atp_file_tool_check(op) != NGX_OK) {
        return;
    }

    for (i = 0; i < op->nvalues; i += 2) {
        path = ngx_array_push(&work->paths);

        if (path == NULL
            || ngx_atp_text_copy(op->pool, path, ngx_atp_op_value(op, i))
               != NGX_OK)
        {
            ngx_atp_turn_break(ngx_atp_run_call(work->run)->agent->turn);
            return;
        }
    }

    op->handler = ngx_atp_search_found;

    ngx_atp_search_next(work);
}


/* one file at a time, so the event loop runs between them */

static void
ngx_atp_search_next(ngx_atp_file_tool_t *work)
{
    ngx_flag_t  more;

    more = work->current < work->paths.nelts;

    if (work->matches == NGX_ATP_SEARCH_MATCHES
        || (more && work->searched >= NGX_ATP_SEARCH_SIZE))
    {
        ngx_atp_json_write(&work->out, "[The search stops here. Narrow the "
                           "query or the path to see the rest.]");

    } else if (more) {
        ngx_atp_file_find(work->op, &work->shelf,
                          (ngx_str_t *) work->paths.elts + work->current, 1);
        return;
    }

    ngx_atp_file_tool_end(work, "Nothing matches.");
}


static void
ngx_atp_search_found(ngx_atp_op_t *op)
{
    ngx_atp_file_tool_t  *work = op->data;

    /* a file that was deleted since the listing is searched as an empty one */

    if (op->status == NGX_ATP_STORE_UNAVAILABLE) {
        (void) ngx_atp_file_tool_check(op);
        return;
    }

    ngx_atp_search_text(work, (ngx_str_t *) work->paths.elts + work->current++,
                        ngx_atp_op_value(op, 1));

    ngx_atp_search_next(work);
}


static void
ngx_atp_search_text(ngx_atp_file_tool_t *work, const ngx_str_t *path,
    const ngx_str_t *text)
{
    size_t     at, start, end;
    u_char    *lower, *match, *p;
    ngx_str_t  excerpt;

    lower = ngx_alloc(text->len + 1, work->run->log);
    if (lower == NULL) {
        work->out.failed = NGX_ATP_BUF_NO_MEMORY;
        return;
    }

    ngx_strlow(lower, text->data, text->len);

    work->searched += text->len;

    for (at = 0; at < text->len && work->matches < NGX_ATP_SEARCH_MATCHES;
         at = end + 1)
    {
        match = memmem(lower + at, text->len - at, work->query.data,
                       work->query.len);
        if (match == NULL) {
            break;
        }

        p = memrchr(lower + at, LF, match - lower - at);
        start = p ? (size_t) (p + 1 - lower) : at;

        p = memchr(match, LF, lower + text->len - match);
        end = p ? (size_t) (p - lower) : text->len;

        /* a long line is cut to the part around the match */

        if (match - lower - start > NGX_ATP_SEARCH_EXCERPT / 2) {
            start = ngx_atp_text_fit(text, match - lower
                                           - NGX_ATP_SEARCH_EXCERPT / 2);
        }

        excerpt.data = text->data + start;
        excerpt.len = end - start;
        excerpt.len = ngx_atp_text_fit(&excerpt, NGX_ATP_SEARCH_EXCERPT);

        ngx_atp_json_write(&work->out, "/%V, offset %i: %V\n", path, start,
                           &excerpt);
        work->matches++;
    }

    ngx_free(lower);
}


static void
ngx_atp_write_start(ngx_atp_run_t *run)
{
    ngx_atp_piece_t       piece = { 0 };
    ngx_atp_file_tool_t  *work;

    work = ngx_atp_file_tool_begin(run, ngx_atp_write_written);
    if (work == NULL) {
        return;
    }

    if (work->path.len == 0) {
        ngx_atp_run_fail(run, "Name a file below /.");
        return;
    }

    /* after a takeover, the same id keeps the file from being written twice */

    ngx_atp_id_numbered(&piece.id, NGX_ATP_FILE_PREFIX,
                        ngx_atp_id_ulid(&run->id), 0);

    piece.name = work->path;
    piece.bytes = *ngx_atp_json_text(run->args, "content");
    piece.mode = NGX_ATP_FILE_EITHER;
    piece.room = ngx_atp_run_call(run)->agent->turn->terms.grant.storage;

    ngx_atp_file_write(work->op, &work->shelf, &piece);
}


static void
ngx_atp_write_written(ngx_atp_op_t *op)
{
    ngx_atp_result_t      result = { 0 };
    ngx_atp_file_tool_t  *work;
    ngx_atp_made_file_t  *file;

    work = op->data;

    if (ngx_atp_file_tool_check(op) != NGX_OK) {
        return;
    }

    ngx_atp_json_write(&work->out, "Wrote /%V.", &work->path);

    result.text = work->out.str;
    result.files = ngx_array_create(op->pool, 1, sizeof(ngx_atp_made_file_t));

    file = result.files ? ngx_array_push(result.files) : NULL;

    if (file == NULL || work->out.failed) {
        ngx_atp_turn_break(ngx_atp_run_call(work->run)->agent->turn);
        return;
    }

    file->name = ngx_atp_path_name(&work->path);
    file->media_type = *ngx_atp_file_type_or_plain(&work->path);
    file->content = *ngx_atp_json_text(work->run->args, "content");

    work->run->host->finish(work->run, &result);
}
