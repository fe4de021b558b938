
/*
 * What has been learnt about each model: what it takes, and what it refuses.
 *
 * The workers of one nginx share the lessons, in a table of a fixed size.  A
 * lesson lasts for an hour, until a reload, or until another needs its place.
 * One that is lost is learnt again, for a few requests.
 *
 * A lesson that one user's message could have caused must have a subject that
 * is that user's own.  Otherwise one user could spoil a model for the others.
 */


#ifndef _NGX_ATP_LESSON_H_INCLUDED_
#define _NGX_ATP_LESSON_H_INCLUDED_


#include "team/ngx_atp_main_conf.h"


typedef enum {

    /* these have no subject */
    NGX_ATP_LESSON_LONGEST_TAKEN = 0,   /* in tokens, as we estimate them */
    NGX_ATP_LESSON_MOST_COUNTED,        /* input tokens, as it counts them */
    NGX_ATP_LESSON_HAS_REFUSED,
    NGX_ATP_LESSON_NO_SYSTEM_PROMPT,
    NGX_ATP_LESSON_NO_TOOLS,
    NGX_ATP_LESSON_WINDOW_FINDER,       /* the user who found it last */

    /* the subject is a user, or 0 for all of them */
    NGX_ATP_LESSON_WINDOW,

    /* a chat */
    NGX_ATP_LESSON_SUMMARY_FAILED,
    NGX_ATP_LESSON_LAST_LENGTH,
    NGX_ATP_LESSON_LAST_COUNT,

    /* a file, or a tool */
    NGX_ATP_LESSON_FILE_TAKEN,
    NGX_ATP_LESSON_FILE_REFUSED,
    NGX_ATP_LESSON_PDF_AS_TEXT,
    NGX_ATP_LESSON_TOOL_REFUSED,

    /* a list of tools */
    NGX_ATP_LESSON_TOOLS_TAKEN,
    NGX_ATP_LESSON_MOST_TOOLS
} ngx_atp_lesson_e;


/* a subject is a digest, so that no user can forge another's */

uint64_t ngx_atp_lesson_subject(const ngx_str_t *id);
uint64_t ngx_atp_lesson_tool(const ngx_atp_function_t *function);
uint64_t ngx_atp_lesson_tools(ngx_atp_function_t **functions, ngx_uint_t n);

/* 0 if nothing is known */
ngx_uint_t ngx_atp_lesson_recall(const ngx_atp_model_conf_t *model,
    ngx_atp_lesson_e lesson, uint64_t subject);

void ngx_atp_lesson_learn(const ngx_atp_model_conf_t *model,
    ngx_atp_lesson_e lesson, uint64_t subject, ngx_uint_t value);

/* keeps the larger of the value and what is known, and returns it */
ngx_uint_t ngx_atp_lesson_raise(const ngx_atp_model_conf_t *model,
    ngx_atp_lesson_e lesson, ngx_uint_t value);


#endif /* _NGX_ATP_LESSON_H_INCLUDED_ */
