
/*
 * One request to the API, as a route's handler sees it.
 *
 * It lives in the HTTP request's pool.  A handler is called once the caller
 * is known and the body is read.  It ends, at once or from a later callback,
 * in exactly one ngx_atp_reply() or ngx_atp_refuse(), and the request lasts
 * until it returns.  One that sends its own head ends in ngx_atp_finish().
 * nginx may free a request that waits, so whatever would call back is
 * cancelled in a clean-up handler of the pool.
 */


#ifndef _NGX_ATP_REQUEST_H_INCLUDED_
#define _NGX_ATP_REQUEST_H_INCLUDED_


#include "api/ngx_atp_location.h"
#include "store/chat/ngx_atp_chats.h"
#include "team/ngx_atp_user.h"


#define NGX_ATP_MAX_JSON_BODY    (4 * 1024 * 1024)
#define NGX_ATP_MAX_REPLY        (64 * 1024 * 1024)
#define NGX_ATP_MAX_PARAMS       3

#define NGX_ATP_VERSION_HEADER   "X-Envai-Contract-Version"


/* a route's flags */

#define NGX_ATP_ROUTE_PUBLIC     0x01   /* needs no identity */
#define NGX_ATP_ROUTE_STATELESS  0x02   /* needs no Redis */
#define NGX_ATP_ROUTE_JSON       0x04   /* takes a JSON object */
#define NGX_ATP_ROUTE_UPLOAD     0x08   /* reads its body itself */
#define NGX_ATP_ROUTE_SEND       0x10   /* under "atp_allow send" */
#define NGX_ATP_ROUTE_DEFINE     0x20   /* under "atp_allow define" */
#define NGX_ATP_ROUTE_READS      0x40   /* may read much, as any GET may */
#define NGX_ATP_ROUTE_STOP       0x80   /* only ends work: always allowed */
#define NGX_ATP_ROUTE_SLASHES    0x100  /* its parameter may hold slashes */
#define NGX_ATP_ROUTE_URGENT     0x200  /* served by an unsafe Redis too */
#define NGX_ATP_ROUTE_TURN       0x400  /* starts a turn, and may stream it */
#define NGX_ATP_ROUTE_ENTERS     0x800  /* its handler enters the user */


typedef struct ngx_atp_request_s     ngx_atp_request_t;
typedef struct ngx_atp_frontend_s    ngx_atp_frontend_t;
typedef struct ngx_atp_room_s        ngx_atp_room_t;
typedef struct ngx_atp_lookout_s     ngx_atp_lookout_t;
typedef struct ngx_atp_descriptor_s  ngx_atp_descriptor_t;

typedef struct ngx_atp_request_audit_s  ngx_atp_request_audit_t;

typedef void (*ngx_atp_handler_pt)(ngx_atp_request_t *rq);

/* loads the resource that the path names, checks its owner, and calls "next" */
typedef void (*ngx_atp_open_pt)(ngx_atp_request_t *rq, ngx_atp_handler_pt next);


/* a table of routes ends with a zeroed one */

typedef struct {
    ngx_uint_t              method;
    const char             *pattern;    /* "/workspaces/{w}/chats/{id}" */
    ngx_uint_t              flags;
    ngx_atp_handler_pt      handler;
    ngx_atp_open_pt         open;       /* runs before the handler, or NULL */
} ngx_atp_route_t;


struct ngx_atp_request_s {
    ngx_http_request_t     *http;
    ngx_pool_t             *pool;
    ngx_atp_location_t     *location;
    const ngx_atp_route_t  *route;
    ngx_atp_user_t          user;

    const ngx_atp_frontend_t  *frontend;
    ngx_atp_request_audit_t   *audit;   /* a line to write, or NULL */

    ngx_str_t               params[NGX_ATP_MAX_PARAMS];
    ngx_array_t             args;       /* of ngx_keyval_t, decoded */
    ngx_atp_json_t         *body;
    ngx_atp_buf_t           out;
    ngx_chain_t             output;     /* see ngx_atp_output.h */

    ngx_atp_id_t            chat_id;    /* for $atp_chat_id */
    ngx_atp_id_t            turn_id;    /* for $atp_turn_id */
    off_t                   stored;     /* bytes that the user has in Redis */
    time_t                  retry_after;

    ngx_atp_op_t           *op;         /* see ngx_atp_then() */
    ngx_atp_handler_pt      then;
    ngx_uint_t              expected;

    ngx_atp_id_t            workspace_id;
    ngx_atp_json_t         *workspace;  /* after ngx_atp_workspace_open() */
    ngx_atp_chat_t         *chat;       /* after ngx_atp_chat_open() */

    ngx_atp_handler_pt      next;       /* called when a shared step is done */
    void                   *data;       /* the handler's own */

    ngx_event_t             finished;   /* see ngx_atp_finish() */
    ngx_str_t               routed_uri;
    ngx_uint_t              methods;    /* those that the path has routes for */
    off_t                   received;   /* bytes of a JSON body so far */
    size_t                  body_size;  /* in memory, once it is parsed */
    ngx_atp_descriptor_t   *body_file;
    ngx_atp_room_t         *room;
    ngx_atp_lookout_t      *lookout;
    ngx_array_t            *late_limits;  /* see ngx_atp_rate_limit.h */

    unsigned                versioned:1;
    unsigned                identified:1;
    unsigned                user_missed:1;  /* asked for before it was known */
    unsigned                by_key:1;
    unsigned                acted_for:1;
    unsigned                visit_due:1;    /* see ngx_atp_note_visit() */
    unsigned                head_sent:1;
    unsigned                no_room:1;
    unsigned                replacing:1;  /* "out" stands in for nginx's page */
};


/* each has its status, type, code and a default message */

typedef enum {
    NGX_ATP_E_INVALID_REQUEST = 0,
    NGX_ATP_E_UNAUTHENTICATED,
    NGX_ATP_E_ACCESS_DENIED,
    NGX_ATP_E_NOT_FOUND,
    NGX_ATP_E_CONFLICT,
    NGX_ATP_E_TURN_IN_PROGRESS,
    NGX_ATP_E_NO_TURN_IN_PROGRESS,
    NGX_ATP_E_NOT_RETRYABLE,
    NGX_ATP_E_UNKNOWN_TURN,
    NGX_ATP_E_TURN_REPLACED,
    NGX_ATP_E_NOT_REWINDABLE,
    NGX_ATP_E_TURN_STARTED,
    NGX_ATP_E_IDEMPOTENCY_CONFLICT,
    NGX_ATP_E_CURSOR_AHEAD,
    NGX_ATP_E_TOOL_ALREADY_RESOLVED,
    NGX_ATP_E_TOOL_TIMED_OUT,
    NGX_ATP_E_REQUEST_RESOLVED,
    NGX_ATP_E_REQUEST_EXPIRED,
    NGX_ATP_E_TOO_LARGE,
    NGX_ATP_E_STORAGE_FULL,
    NGX_ATP_E_BUDGET_SPENT,
    NGX_ATP_E_QUEUE_FULL,
    NGX_ATP_E_CHAT_QUEUE_FULL,
    NGX_ATP_E_INTERNAL,
    NGX_ATP_E_CHAT_DAMAGED,
    NGX_ATP_E_UNAVAILABLE
} ngx_atp_error_e;


typedef struct {
    ngx_uint_t              status;
    const char             *type;
    const char             *code;       /* or NULL */
    const char             *message;
} ngx_atp_error_t;


/* a table of the fields of a body ends with a zeroed one */

#define NGX_ATP_FIELD_REQUIRED   0x01
#define NGX_ATP_FIELD_NOT_BLANK  0x04
#define NGX_ATP_FIELD_INTEGER    0x08
#define NGX_ATP_FIELD_STRINGS    0x10   /* an array of distinct strings */

/* as "types": the handler judges the value, to refuse it in its own words */
#define NGX_ATP_FIELD_ANY        0

typedef struct {
    const char             *name;
    ngx_uint_t              types;      /* NGX_ATP_JSON_* */
    ngx_uint_t              flags;

    /* bounds on an integer, or on a string's or array's length; 0: no max */
    int64_t                 min;
    int64_t                 max;
} ngx_atp_field_t;


/* sends "out" as JSON, or nothing for 204; a failed buffer is a 500 */
void ngx_atp_reply(ngx_atp_request_t *rq, ngx_uint_t status);

/* sends a head with the version and CORS headers, as ngx_http_send_header() */
ngx_int_t ngx_atp_send_head(ngx_atp_request_t *rq, ngx_uint_t status,
    const char *content_type, off_t length);

/* for a response that takes time: ends the request if its client leaves */
void ngx_atp_watch_client(ngx_atp_request_t *rq);

/* as ngx_http_finalize_request(), but safe from any callback */
void ngx_atp_finish(ngx_atp_request_t *rq, ngx_int_t rc);

/* neither the name nor the value is copied */
ngx_int_t ngx_atp_add_header(ngx_atp_request_t *rq, const char *name,
    const ngx_str_t *value);

/* "fmt" is as for ngx_sprintf(), and NULL for the default message */
void ngx_atp_refuse(ngx_atp_request_t *rq, ngx_atp_error_e error,
    const char *fmt, ...);

/* the same, for an error that only one resource has */
void ngx_atp_refuse_as(ngx_atp_request_t *rq, const ngx_atp_error_t *error,
    const char *fmt, ...);

/* a 422 that names the field; "code" may be NULL */
void ngx_atp_refuse_field(ngx_atp_request_t *rq, const char *code,
    const char *field, const char *fmt, ...);

/* seconds until a client should try again; 2 unless the handler has set it */
#define ngx_atp_retry_after(rq)  ((rq)->retry_after ? (rq)->retry_after : 2)

/*
 * Checks the body, which may have no field that the table lacks.  After
 * anything but NGX_OK the request has been refused.
 */
ngx_int_t ngx_atp_check_fields(ngx_atp_request_t *rq,
    const ngx_atp_field_t *fields);

/* decodes the whole query first, so that a later look-up cannot fail */
ngx_int_t ngx_atp_request_read_args(ngx_atp_request_t *rq);

/* NULL if absent; a query argument is matched and returned decoded */
ngx_str_t *ngx_atp_request_header(ngx_atp_request_t *rq, const char *name);
ngx_str_t *ngx_atp_request_arg(ngx_atp_request_t *rq, const char *name);

/* of a header that may repeat, the one after "skip" others; or NULL */
ngx_str_t *ngx_atp_request_nth_header(ngx_atp_request_t *rq, const char *name,
    ngx_uint_t skip);

/* whether a query argument is "true" or "1" */
ngx_flag_t ngx_atp_request_flag(ngx_atp_request_t *rq, const char *name);

/* for an argument that may repeat; "offset" starts at 0 */
ngx_str_t *ngx_atp_request_next_arg(ngx_atp_request_t *rq, const char *name,
    size_t *offset);

ngx_flag_t ngx_atp_request_repeats(ngx_atp_request_t *rq, const char *header);

/* sets "key", to NULL if absent; after anything but NGX_OK it has refused */
ngx_int_t ngx_atp_idempotency_key(ngx_atp_request_t *rq, ngx_flag_t required,
    ngx_str_t **key);

/*
 * Makes the handler's own state, zeroed, and puts it in "rq->data".  "cleanup"
 * may be NULL; it gets the state when the request is freed.  After NULL, the
 * request has been refused.
 */
void *ngx_atp_request_state(ngx_atp_request_t *rq, size_t size,
    ngx_pool_cleanup_pt cleanup);

/* opens the route's resource, if it has one, and calls the route's handler */
void ngx_atp_request_handle(ngx_atp_request_t *rq);

/* made and routed on first use; NULL if memory ran out */
ngx_atp_request_t *ngx_atp_request_get(ngx_http_request_t *r);


#endif /* _NGX_ATP_REQUEST_H_INCLUDED_ */
