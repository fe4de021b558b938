
/*
 * Files in Redis.  A shelf holds those of one chat or one workspace, by name.
 * A file is a record, {"id","size","time"} and whatever its writer adds, and
 * pieces that belong to the id, so that no one script moves much.  A name may
 * be a path; a directory exists while it has a file.
 *
 * Everything is MISSING if the shelf is gone or another user's.  After a
 * change to a chat's shelf, the chat's outbox is to be delivered.
 */


#ifndef _NGX_ATP_FILES_H_INCLUDED_
#define _NGX_ATP_FILES_H_INCLUDED_


#include "store/ngx_atp_store.h"


/* fits a size class of Redis's allocator, and is whole groups of base64 */
#define NGX_ATP_PIECE               196590

#define NGX_ATP_MAX_ATTACHMENT      (20 * 1024 * 1024)

/* such a file is one piece */
#define NGX_ATP_MAX_WORKSPACE_FILE  (1024 * 1024)

#define NGX_ATP_ATTACHMENT_PREFIX   "catt_"
#define NGX_ATP_ARTIFACT_PREFIX     "art_"
#define NGX_ATP_FILE_PREFIX         "fil_"

/* the modes of a write */
#define NGX_ATP_FILE_CREATE         "create"
#define NGX_ATP_FILE_REPLACE        "replace"
#define NGX_ATP_FILE_EITHER         "either"
#define NGX_ATP_FILE_DRAFT          "draft"   /* until NGX_ATP_WRITE_KEPT */

/* after FULL: whether it is the user's storage, or else the shelf */
#define ngx_atp_storage_full(op)    (ngx_atp_op_number(op, 0) != 0)


typedef struct {
    ngx_atp_id_t   user;
    ngx_atp_id_t   chat;        /* empty for a workspace's shelf */
    ngx_atp_id_t   workspace;
} ngx_atp_shelf_t;


typedef struct {
    ngx_atp_id_t   id;
    off_t          offset;
    ngx_str_t      bytes;
    ngx_str_t      reference;   /* if the archive has the bytes */

    /* the user's limit; for a chat, what is left of it */
    off_t          room;

    /* with the last piece alone; "members" join the record, after commas */
    ngx_str_t      name;
    ngx_str_t      members;
    const char    *mode;
} ngx_atp_piece_t;


/*
 * The last piece gives the record.  REPEATED gives that of the file which has
 * the name.  CONFLICT: the name is a directory's, or lies below a file.
 * EXPIRED: earlier pieces are gone.
 */
void ngx_atp_file_write(ngx_atp_op_t *op, const ngx_atp_shelf_t *shelf,
    const ngx_atp_piece_t *piece);

/* gives the piece that starts there; no later one is larger than the first */
void ngx_atp_file_read(ngx_atp_op_t *op, const ngx_atp_shelf_t *shelf,
    const ngx_str_t *id, off_t offset);

/* OK where ngx_atp_file_read() would be, but gives nothing */
void ngx_atp_file_exists(ngx_atp_op_t *op, const ngx_atp_shelf_t *shelf,
    const ngx_str_t *id);

/* gives the record, and perhaps the first piece; CONFLICT: a directory */
void ngx_atp_file_find(ngx_atp_op_t *op, const ngx_atp_shelf_t *shelf,
    const ngx_str_t *name, ngx_flag_t with_piece);

/* gives a name and a record for each file, in the order of the names */
void ngx_atp_file_list(ngx_atp_op_t *op, const ngx_atp_shelf_t *shelf,
    const ngx_str_t *prefix);

/* the same for a chat, less the files of replaced or unstarted turns */
void ngx_atp_file_list_standing(ngx_atp_op_t *op, const ngx_atp_shelf_t *shelf);

/* gives a file's record; CONFLICT: a directory, and not "recursive" */
void ngx_atp_file_remove(ngx_atp_op_t *op, const ngx_atp_shelf_t *shelf,
    const ngx_str_t *name, ngx_flag_t recursive);


/* the rest is for a chat's shelf; "names" is a JSON array */

/* gives the number of an object for a piece; BUSY: Redis must have it */
void ngx_atp_file_reserve(ngx_atp_op_t *op, const ngx_atp_shelf_t *shelf);

/* if the record is of a file that a fork borrows, sets "chat" to its lender */
void ngx_atp_file_keeper(const ngx_atp_json_t *record, ngx_atp_id_t *chat);

/* gives each record, empty where there is none */
void ngx_atp_file_describe(ngx_atp_op_t *op, const ngx_atp_shelf_t *shelf,
    const ngx_str_t *names);

/* notes in the records when they were first "attached", and the turn, if any */
void ngx_atp_file_attach(const ngx_atp_shelf_t *shelf, const ngx_str_t *names,
    const ngx_atp_id_t *turn);

/* drop one draft, and those whose writers are long gone */
void ngx_atp_file_abandon(const ngx_atp_shelf_t *shelf, const ngx_atp_id_t *id);
void ngx_atp_file_tidy(ngx_atp_op_t *op, const ngx_atp_id_t *chat);


#endif /* _NGX_ATP_FILES_H_INCLUDED_ */
