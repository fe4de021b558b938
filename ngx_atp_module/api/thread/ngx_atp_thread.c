
#include "api/thread/ngx_atp_thread.h"


ngx_atp_thread_t *
ngx_atp_thread_create(ngx_pool_t *pool)
{
    ngx_atp_thread_t  *thread;

    thread = ngx_pcalloc(pool, sizeof(ngx_atp_thread_t));

    if (thread == NULL
        || ngx_array_init(&thread->users, pool, 4, sizeof(ngx_atp_json_t *))
           != NGX_OK)
    {
        return NULL;
    }

    thread->field = "messages";
    thread->transcript = ngx_atp_transcript_create(pool);

    return thread->transcript ? thread : NULL;
}


ngx_int_t
ngx_atp_thread_take_messages(ngx_atp_thread_t *thread, ngx_atp_json_t *messages)
{
    ngx_atp_json_t  *message, **slot;

    thread->messages = messages;

    ngx_atp_json_each(message, messages) {

        if (ngx_atp_json_text(message, "id")->len == 0
            || !ngx_atp_thread_role(message, "user|assistant|system|developer|"
                                             "tool|reasoning|activity"))
        {
            return ngx_atp_thread_refuse(thread, "messages", "Each message "
                                         "needs an id and a known role.");
        }

        if (ngx_atp_thread_role(message, "assistant|tool|reasoning")) {
            thread->goes_on = 1;

        } else if (ngx_atp_thread_role(message, "user")) {
            slot = ngx_array_push(&thread->users);
            if (slot == NULL) {
                return NGX_ERROR;
            }

            *slot = message;
            thread->goes_on = 0;
        }
    }

    return NGX_OK;
}


ngx_int_t
ngx_atp_thread_transcribe(ngx_atp_thread_t *thread, ngx_uint_t count)
{
    ngx_int_t        rc;
    ngx_atp_json_t  *message;

    thread->field = "messages";

    message = count ? ngx_atp_thread_user_message(thread, count - 1)
                    : ngx_atp_json_first(thread->messages);

    for ( /* void */ ; message; message = message->next) {

        if (count && !ngx_atp_thread_role(message, "user")) {
            continue;
        }

        rc = thread->transcribe(thread, message);
        if (rc != NGX_OK) {
            return rc;
        }
    }

    return ngx_atp_transcript_check(thread->transcript);
}


ngx_int_t
ngx_atp_thread_refuse(ngx_atp_thread_t *thread, const char *field,
    const char *flaw)
{
    thread->field = field;
    thread->transcript->flaw = flaw;

    return NGX_DECLINED;
}
