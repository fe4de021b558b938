
/*
 * The media types of files.  The strings that are returned are constants.
 */


#ifndef _NGX_ATP_FILE_TYPE_H_INCLUDED_
#define _NGX_ATP_FILE_TYPE_H_INCLUDED_


#include "codec/ngx_atp_text.h"


/* the type that a name's extension gives a text; NULL if it gives none */
const ngx_str_t *ngx_atp_file_type_of_text(const ngx_str_t *name);

/* the same, with "text/plain" in place of NULL */
const ngx_str_t *ngx_atp_file_type_or_plain(const ngx_str_t *name);

/* the type that a name's extension gives a document; NULL if it gives none */
const ngx_str_t *ngx_atp_file_type_of_document(const ngx_str_t *name);

/* whether it begins as documents do: as a ZIP archive, or an OLE file */
ngx_flag_t ngx_atp_file_type_is_container(const ngx_str_t *start);

/* the type of the image or PDF that begins with these bytes; else NULL */
const ngx_str_t *ngx_atp_file_type_of_bytes(const ngx_str_t *start);

/* whether the type begins so, as with "image/" */
ngx_flag_t ngx_atp_file_type_in(const ngx_str_t *type, const char *family);


#endif /* _NGX_ATP_FILE_TYPE_H_INCLUDED_ */
