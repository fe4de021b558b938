
/*
 * The files that messages name.  Besides what model/ngx_atp_model.h says, an
 * item of "files" has its "size" and the "chat" that holds it, which a fork
 * keeps.  A text also has "charset", "text_size" and "tokens".  A stored
 * history may have "refused" in place of "chat", which means the same.
 */


#ifndef _NGX_ATP_MEDIA_H_INCLUDED_
#define _NGX_ATP_MEDIA_H_INCLUDED_


#include "turn/agent/ngx_atp_query.h"


/* in one request; as base64, the first stays below Anthropic's 32 MB */
#define NGX_ATP_MAX_MEDIA       (20 * 1024 * 1024)
#define NGX_ATP_MAX_MEDIA_TEXT  (4 * 1024 * 1024)


typedef struct {
    int64_t  media;
    int64_t  text;
} ngx_atp_media_load_t;


/* adds an item or a record to the load if it fits; else NGX_DECLINED */
ngx_int_t ngx_atp_media_fit(ngx_atp_media_load_t *load,
    const ngx_atp_json_t *file);

/* appends the item for a file's record */
void ngx_atp_media_write(ngx_atp_buf_t *out, const ngx_atp_id_t *chat,
    const ngx_atp_json_t *record);

/* chooses the latest files that fit; returns their memory, or NGX_ERROR */
ssize_t ngx_atp_media_size(ngx_atp_query_t *query);

/*
 * Fills "query->prompt.media" with those files.  Unless it returns NGX_OK, the
 * query's timer says when to call it again, or else the turn is broken.
 */
ngx_int_t ngx_atp_media_load(ngx_atp_query_t *query);

/* lets go of their content, until the next load */
void ngx_atp_media_unload(ngx_atp_query_t *query);

/*
 * Once loaded: the query's estimate with the PDFs that no provider has counted
 * yet.  The first is charged where no count comes, and the second is held.
 */
int64_t ngx_atp_media_likely_tokens(ngx_atp_query_t *query);
int64_t ngx_atp_media_most_tokens(ngx_atp_query_t *query);

/* whether the file was among the latest that fit in the query's request */
ngx_flag_t ngx_atp_media_chosen(ngx_atp_query_t *query, const ngx_str_t *id);

/* whether the turn's own message has the file */
ngx_flag_t ngx_atp_media_just_sent(ngx_atp_turn_t *turn, const ngx_str_t *id);


#endif /* _NGX_ATP_MEDIA_H_INCLUDED_ */
