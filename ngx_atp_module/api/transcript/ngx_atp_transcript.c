
#include "api/transcript/ngx_atp_transcript.h"
#include "codec/ngx_atp_file_type.h"
#include "codec/ngx_atp_path.h"
#include "model/ngx_atp_model.h"


#define NGX_ATP_MAX_TRANSCRIPT      (12 * 1024 * 1024)
#define NGX_ATP_MAX_SAID            10000
#define NGX_ATP_MAX_INLINE_FILES    100
#define NGX_ATP_MAX_INLINE_NAME     255
#define NGX_ATP_MAX_DECLARED_TOOLS  128
#define NGX_ATP_MAX_DECLARED_NAME   64


typedef struct {
    ngx_str_t              id;
    ngx_str_t              name;
    const ngx_atp_json_t  *arguments;    /* or NULL */
    ngx_str_t              result;
    ngx_flag_t             answered;
    ngx_flag_t             error;
} ngx_atp_said_call_t;


static ngx_int_t ngx_atp_transcript_decode(ngx_atp_transcript_t *transcript,
    const ngx_str_t *url, ngx_str_t *bytes);
static ngx_int_t ngx_atp_transcript_name_file(ngx_atp_transcript_t *transcript,
    ngx_atp_inline_file_t *file, const ngx_str_t *name);
static ngx_flag_t ngx_atp_transcript_keeps(ngx_atp_transcript_t *transcript,
    ngx_atp_said_call_t *call);
static void ngx_atp_transcript_write_user(ngx_atp_buf_t *out,
    ngx_atp_transcript_t *transcript, ngx_uint_t position);
static void ngx_atp_transcript_write_assistant(ngx_atp_buf_t *out,
    ngx_atp_transcript_t *transcript, ngx_uint_t position);
static void ngx_atp_transcript_write_call_id(ngx_atp_buf_t *out,
    ngx_uint_t position, ngx_uint_t call);
static ngx_int_t ngx_atp_transcript_refuse(ngx_atp_transcript_t *transcript,
    const char *flaw);


#define ngx_atp_transcript_speaks(transcript, who)                            \
    ((transcript)->messages.nelts                                             \
     && ngx_atp_transcript_last(transcript)->speaker == (who))

#define ngx_atp_said_ncalls(said)  ((said)->calls ? (said)->calls->nelts : 0)


ngx_atp_transcript_t *
ngx_atp_transcript_create(ngx_pool_t *pool)
{
    ngx_atp_transcript_t  *transcript;

    transcript = ngx_pcalloc(pool, sizeof(ngx_atp_transcript_t));

    if (transcript == NULL
        || ngx_array_init(&transcript->messages, pool, 4,
                          sizeof(ngx_atp_said_t))
           != NGX_OK
        || ngx_array_init(&transcript->files, pool, 1,
                          sizeof(ngx_atp_inline_file_t))
           != NGX_OK
        || ngx_array_init(&transcript->tool_names, pool, 1, sizeof(ngx_str_t))
           != NGX_OK)
    {
        return NULL;
    }

    transcript->pool = pool;

    ngx_atp_buf_init(&transcript->system, pool, NGX_ATP_MAX_TRANSCRIPT);
    ngx_atp_buf_init(&transcript->tools, pool, NGX_ATP_MAX_TRANSCRIPT);

    return transcript;
}


ngx_int_t
ngx_atp_transcript_system(ngx_atp_transcript_t *transcript,
    const ngx_str_t *text)
{
    ngx_atp_buf_t  *system = &transcript->system;

    if (text->len) {
        ngx_atp_json_write(system, "%s%V", system->str.len ? "\n\n" : "", text);
    }

    return system->failed ? NGX_ERROR : NGX_OK;
}


ngx_int_t
ngx_atp_transcript_tool(ngx_atp_transcript_t *transcript, const ngx_str_t *name,
    const ngx_str_t *description, const ngx_atp_json_t *parameters)
{
    ngx_str_t  *listed;

    if (!ngx_atp_text_is_name(name, NGX_ATP_MAX_DECLARED_NAME)
        || ngx_atp_text_listed(&transcript->tool_names, name))
    {
        return ngx_atp_transcript_refuse(transcript, "Each tool needs a name "
                                         "of its own, of 1 to 64 letters, "
                                         "digits, \"_\" and \"-\".");
    }

    if (transcript->tool_names.nelts == NGX_ATP_MAX_DECLARED_TOOLS) {
        return ngx_atp_transcript_refuse(transcript, "A request may declare at "
                                         "most 128 tools.");
    }

    if (parameters
        && !ngx_atp_json_is(parameters, NGX_ATP_JSON_OBJECT|NGX_ATP_JSON_NULL))
    {
        return ngx_atp_transcript_refuse(transcript, "A tool's parameters must "
                                         "be a JSON Schema.");
    }

    listed = ngx_array_push(&transcript->tool_names);
    if (listed == NULL) {
        return NGX_ERROR;
    }

    *listed = *name;

    ngx_atp_json_write(&transcript->tools, "%,{'name':%Q,'description':%Q,"
                       "'parameters':", name, description);

    if (ngx_atp_json_first(parameters)) {
        ngx_atp_json_write(&transcript->tools, "%J}", parameters);

    } else {
        ngx_atp_json_write(&transcript->tools,
                           "{'type':'object','properties':{}}}");
    }

    return transcript->tools.failed ? NGX_ERROR : NGX_OK;
}


ngx_int_t
ngx_atp_transcript_begin(ngx_atp_transcript_t *transcript,
    ngx_atp_speaker_e speaker)
{
    ngx_atp_said_t  *said;

    if (transcript->messages.nelts == NGX_ATP_MAX_SAID) {
        return ngx_atp_transcript_refuse(transcript, "A request may have at "
                                         "most 10000 messages.");
    }

    said = ngx_array_push(&transcript->messages);
    if (said == NULL) {
        return NGX_ERROR;
    }

    ngx_memzero(said, sizeof(ngx_atp_said_t));

    said->speaker = speaker;
    ngx_atp_buf_init(&said->text, transcript->pool, NGX_ATP_MAX_TRANSCRIPT);

    return NGX_OK;
}


ngx_int_t
ngx_atp_transcript_text(ngx_atp_transcript_t *transcript, const ngx_str_t *text)
{
    ngx_atp_buf_t  *all;

    if (transcript->messages.nelts == 0) {
        return NGX_ERROR;
    }

    all = &ngx_atp_transcript_last(transcript)->text;

    if (text->len) {
        ngx_atp_json_write(all, "%s%V", all->str.len ? "\n\n" : "", text);
    }

    return all->failed ? NGX_ERROR : NGX_OK;
}


ngx_int_t
ngx_atp_transcript_file(ngx_atp_transcript_t *transcript, const ngx_str_t *name,
    const ngx_str_t *url)
{
    ngx_int_t              rc;
    ngx_atp_inline_file_t  file = { 0 }, *slot;

    if (!ngx_atp_transcript_speaks(transcript, NGX_ATP_FROM_USER)) {
        return ngx_atp_transcript_refuse(transcript, "Only the user's messages "
                                         "may have files.");
    }

    if (transcript->files.nelts == NGX_ATP_MAX_INLINE_FILES) {
        return ngx_atp_transcript_refuse(transcript, "A request may have at "
                                         "most 100 files.");
    }

    rc = ngx_atp_transcript_decode(transcript, url, &file.bytes);
    if (rc != NGX_OK) {
        return rc;
    }

    if (ngx_atp_transcript_name_file(transcript, &file, name) != NGX_OK) {
        return NGX_ERROR;
    }

    file.message = transcript->messages.nelts - 1;
    file.type = ngx_atp_file_type_of_bytes(&file.bytes);

    if (file.type == NULL) {

        if (!ngx_atp_text_valid(&file.bytes)
            || memchr(file.bytes.data, '\0', file.bytes.len))
        {
            return ngx_atp_transcript_refuse(transcript, "A file in a request "
                                             "must be UTF-8 text, a PDF, or a "
                                             "PNG, JPEG, GIF or WebP image.");
        }

        file.type = ngx_atp_file_type_or_plain(&file.name);
        file.is_text = 1;
    }

    slot = ngx_array_push(&transcript->files);
    if (slot == NULL) {
        return NGX_ERROR;
    }

    *slot = file;
    ngx_atp_transcript_last(transcript)->nfiles++;

    return NGX_OK;
}


/* the type that the URL declares is passed over, since the bytes tell it */

static ngx_int_t
ngx_atp_transcript_decode(ngx_atp_transcript_t *transcript,
    const ngx_str_t *url, ngx_str_t *bytes)
{
    u_char     *comma;
    ngx_str_t   encoded;

    comma = url->len ? memchr(url->data, ',', url->len) : NULL;

    if (comma == NULL
        || comma - url->data < (ssize_t) sizeof("data:;base64") - 1
        || ngx_strncasecmp(url->data, (u_char *) "data:", 5) != 0
        || ngx_strncasecmp(comma - 7, (u_char *) ";base64", 7) != 0)
    {
        return ngx_atp_transcript_refuse(transcript, "A file must come as a "
                                         "\"data:\" URL in Base64. Other URLs "
                                         "are not fetched.");
    }

    encoded.data = comma + 1;
    encoded.len = url->data + url->len - encoded.data;

    bytes->data = ngx_pnalloc(transcript->pool,
                              ngx_base64_decoded_length(encoded.len) + 1);
    if (bytes->data == NULL) {
        return NGX_ERROR;
    }

    if (ngx_decode_base64(bytes, &encoded) != NGX_OK || bytes->len == 0) {
        return ngx_atp_transcript_refuse(transcript, "A file is empty, or is "
                                         "not valid Base64.");
    }

    return NGX_OK;
}


static ngx_int_t
ngx_atp_transcript_name_file(ngx_atp_transcript_t *transcript,
    ngx_atp_inline_file_t *file, const ngx_str_t *name)
{
    size_t  i;

    if (name && name->len) {
        file->name = ngx_atp_path_name(name);
        file->name.len = ngx_atp_text_fit(&file->name, NGX_ATP_MAX_INLINE_NAME);
    }

    if (file->name.len == 0) {
        ngx_str_set(&file->name, "file");
    }

    if (ngx_atp_text_copy(transcript->pool, &file->name, &file->name) != NGX_OK)
    {
        return NGX_ERROR;
    }

    for (i = 0; i < file->name.len; i++) {
        if (ngx_atp_path_is_control(file->name.data[i])) {
            file->name.data[i] = '_';
        }
    }

    return NGX_OK;
}


ngx_int_t
ngx_atp_transcript_call(ngx_atp_transcript_t *transcript, const ngx_str_t *id,
    const ngx_str_t *name, const ngx_atp_json_t *arguments)
{
    ngx_atp_said_t       *said;
    ngx_atp_said_call_t  *call;

    if (!ngx_atp_transcript_speaks(transcript, NGX_ATP_FROM_ASSISTANT)
        || !ngx_atp_text_is_name(name, NGX_ATP_MAX_DECLARED_NAME))
    {
        return ngx_atp_transcript_refuse(transcript, "A tool call belongs in "
                                         "the assistant's message, and needs "
                                         "the name of a tool.");
    }

    said = ngx_atp_transcript_last(transcript);

    if (ngx_atp_said_ncalls(said) == NGX_ATP_MODEL_MAX_CALLS) {
        return ngx_atp_transcript_refuse(transcript, "A message may have at "
                                         "most 128 tool calls.");
    }

    if (said->calls == NULL) {
        said->calls = ngx_array_create(transcript->pool, 1,
                                       sizeof(ngx_atp_said_call_t));
    }

    call = said->calls ? ngx_array_push(said->calls) : NULL;
    if (call == NULL) {
        return NGX_ERROR;
    }

    if (ngx_atp_json_is(arguments, NGX_ATP_JSON_STRING)) {
        arguments = ngx_atp_json_parse(transcript->pool, &arguments->text, 0,
                                       NULL);
    }

    ngx_memzero(call, sizeof(ngx_atp_said_call_t));

    call->id = *id;
    call->name = *name;
    call->error = 1;

    ngx_str_set(&call->result, "The client sent no result for this call.");

    if (ngx_atp_json_is(arguments, NGX_ATP_JSON_OBJECT)) {
        call->arguments = arguments;
    }

    return NGX_OK;
}


ngx_int_t
ngx_atp_transcript_result(ngx_atp_transcript_t *transcript, const ngx_str_t *id,
    const ngx_str_t *text, ngx_flag_t error)
{
    ngx_uint_t            i;
    ngx_atp_said_t       *said;
    ngx_atp_said_call_t  *call;

    said = transcript->messages.nelts ? ngx_atp_transcript_last(transcript)
                                      : NULL;

    for (i = 0; said && i < ngx_atp_said_ncalls(said); i++) {
        call = (ngx_atp_said_call_t *) said->calls->elts + i;

        if (!call->answered && ngx_atp_text_equal(&call->id, id)) {
            call->answered = 1;
            call->result = *text;
            call->error = error;

            return NGX_OK;
        }
    }

    return ngx_atp_transcript_refuse(transcript, "A tool's result must follow "
                                     "the message that has its call.");
}


ngx_int_t
ngx_atp_transcript_check(ngx_atp_transcript_t *transcript)
{
    ngx_uint_t            i;
    ngx_atp_said_t       *said;
    ngx_atp_said_call_t  *call;

    if (transcript->messages.nelts) {
        said = ngx_atp_transcript_last(transcript);

        if (said->speaker == NGX_ATP_FROM_USER
            && (said->nfiles || !ngx_atp_text_blank(&said->text.str)))
        {
            return NGX_OK;
        }

        for (i = 0; i < ngx_atp_said_ncalls(said); i++) {
            call = (ngx_atp_said_call_t *) said->calls->elts + i;

            if (call->answered && ngx_atp_transcript_keeps(transcript, call)) {
                return NGX_OK;
            }
        }
    }

    return ngx_atp_transcript_refuse(transcript, "The last message must be the "
                                     "user's, and not empty, or the result of "
                                     "a tool that the request declares.");
}


/* in a chat that is kept, a client speaks only for its own tools */

static ngx_flag_t
ngx_atp_transcript_keeps(ngx_atp_transcript_t *transcript,
    ngx_atp_said_call_t *call)
{
    return transcript->temporary
           || ngx_atp_text_listed(&transcript->tool_names, &call->name);
}


ngx_atp_json_t *
ngx_atp_transcript_history(ngx_atp_transcript_t *transcript, ngx_uint_t count)
{
    ngx_uint_t       i;
    ngx_atp_buf_t    out;
    ngx_atp_said_t  *said;

    said = transcript->messages.elts;

    ngx_atp_buf_init(&out, transcript->pool, NGX_ATP_MAX_TRANSCRIPT);
    ngx_atp_json_write(&out, "[");

    for (i = 0; i < count; i++) {

        if (said[i].speaker == NGX_ATP_FROM_USER) {
            ngx_atp_transcript_write_user(&out, transcript, i);

        } else {
            ngx_atp_transcript_write_assistant(&out, transcript, i);
        }
    }

    ngx_atp_json_write(&out, "]");

    return out.failed ? NULL
                      : ngx_atp_json_parse(transcript->pool, &out.str,
                                           NGX_ATP_JSON_STORED, NULL);
}


static void
ngx_atp_transcript_write_user(ngx_atp_buf_t *out,
    ngx_atp_transcript_t *transcript, ngx_uint_t position)
{
    ngx_uint_t              i;
    ngx_atp_said_t         *said;
    ngx_atp_inline_file_t  *files;

    said = (ngx_atp_said_t *) transcript->messages.elts + position;
    files = transcript->files.elts;

    if (said->nfiles == 0) {
        if (!ngx_atp_text_blank(&said->text.str)) {
            ngx_atp_json_write(out, "%,{'role':'user','text':%Q}",
                               &said->text.str);
        }

        return;
    }

    ngx_atp_json_write(out, "%,{'role':'user','text':%Q,'files':[",
                       &said->text.str);

    for (i = 0; i < transcript->files.nelts; i++) {
        if (files[i].message == position && files[i].item.len) {
            ngx_atp_json_write(out, "%,%V", &files[i].item);
        }
    }

    ngx_atp_json_write(out, "]}");
}


static void
ngx_atp_transcript_write_assistant(ngx_atp_buf_t *out,
    ngx_atp_transcript_t *transcript, ngx_uint_t position)
{
    ngx_uint_t            i, ncalls, kept;
    ngx_atp_said_t       *said;
    ngx_atp_said_call_t  *calls;

    said = (ngx_atp_said_t *) transcript->messages.elts + position;

    ncalls = ngx_atp_said_ncalls(said);
    calls = ncalls ? said->calls->elts : NULL;
    kept = 0;

    for (i = 0; i < ncalls; i++) {
        kept += ngx_atp_transcript_keeps(transcript, &calls[i]);
    }

    if (kept == 0 && ngx_atp_text_blank(&said->text.str)) {
        return;
    }

    /* some providers want the user to speak first */

    if (out->str.len == 1) {
        ngx_atp_json_write(out, "{'role':'user','text':'[The chat begins.]'}");
    }

    ngx_atp_json_write(out, ",{'role':'assistant','text':%Q", &said->text.str);

    if (kept == 0) {
        ngx_atp_json_write(out, "}");
        return;
    }

    ngx_atp_json_write(out, ",'calls':[");

    for (i = 0; i < ncalls; i++) {
        if (ngx_atp_transcript_keeps(transcript, &calls[i])) {
            ngx_atp_transcript_write_call_id(out, position, i);
            ngx_atp_json_write(out, ",'name':%Q,'arguments':{%M}}",
                               &calls[i].name, calls[i].arguments);
        }
    }

    ngx_atp_json_write(out, "]}");

    /* the mark, since a declared tool may have the name of the operator's */

    for (i = 0; i < ncalls; i++) {
        if (ngx_atp_transcript_keeps(transcript, &calls[i])) {
            ngx_atp_transcript_write_call_id(out, position, i);
            ngx_atp_json_write(out, ",'role':'tool','name':%Q,'error':%b,"
                               "'text':'%s%E'}", &calls[i].name, calls[i].error,
                               transcript->temporary
                               ? "" : "[As the client reports it:] ",
                               &calls[i].result);
        }
    }
}


/* opens an object; the client's own id may have a form that no model takes */

static void
ngx_atp_transcript_write_call_id(ngx_atp_buf_t *out, ngx_uint_t position,
    ngx_uint_t call)
{
    u_char  id[2 * NGX_INT_T_LEN + 2];

    ngx_sprintf(id, "c%05ui%03ui%Z", position, call);
    ngx_atp_json_write(out, "%,{'id':%q", id);
}


static ngx_int_t
ngx_atp_transcript_refuse(ngx_atp_transcript_t *transcript, const char *flaw)
{
    transcript->flaw = flaw;

    return NGX_DECLINED;
}
