
#include "turn/context/ngx_atp_preface.h"
#include "codec/time/ngx_atp_tz.h"
#include "turn/context/ngx_atp_context.h"
#include "turn/ngx_atp_journal.h"


static ngx_str_t *ngx_atp_preface_text(ngx_atp_turn_t *turn, ngx_pool_t *pool);


static const char  *ngx_atp_weekdays[] = {
    "Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"
};


ngx_int_t
ngx_atp_preface_update(ngx_atp_agent_t *agent, ngx_pool_t *pool)
{
    ngx_str_t        *latest, *text;
    ngx_uint_t        i, speaker;
    ngx_atp_json_t  **messages;

    messages = agent->state.context.elts;

    /* the position of the user's latest message, from 1 */

    speaker = agent->state.context.nelts;

    while (speaker && !ngx_atp_message_from(messages[speaker - 1], "user")) {
        speaker--;
    }

    latest = NULL;

    for (i = speaker; i > 0 && latest == NULL; i--) {
        latest = ngx_atp_json_string(messages[i - 1], "preface");
    }

    /* a message that the model has answered is in its cache by now */

    if (speaker == 0 || (latest && speaker < agent->state.context.nelts)) {
        return NGX_OK;
    }

    text = ngx_atp_preface_text(agent->turn, pool);
    if (text == NULL) {
        return NGX_ERROR;
    }

    if (latest == NULL || !ngx_atp_text_equal(latest, text)) {
        ngx_atp_record(agent, "prefaced", ",'position':%i,'preface':%Q",
                       speaker - 1, text);
    }

    return NGX_OK;
}


static ngx_str_t *
ngx_atp_preface_text(ngx_atp_turn_t *turn, ngx_pool_t *pool)
{
    u_char        date[sizeof("Wednesday, 2000-01-01")];
    u_char        offset[sizeof(" (UTC+00:00)")];
    int64_t       now, minutes;
    ngx_tm_t      tm;
    ngx_str_t    *name;
    ngx_atp_tz_t  zone;

    static ngx_str_t  utc = ngx_string("UTC");

    now = ngx_atp_now();
    name = &turn->terms.request.timezone;

    /* the node that admitted the message may know more zones than this one */

    if (ngx_atp_tz_load(&zone, pool, name) == NGX_OK) {
        minutes = ngx_atp_tz_offset(&zone, now) / 60000;

        ngx_snprintf(offset, sizeof(offset), " (UTC%c%02L:%02L)%Z",
                     minutes < 0 ? '-' : '+', ngx_abs(minutes) / 60 % 100,
                     ngx_abs(minutes) % 60);

    } else {
        name = &utc;
        minutes = 0;
        offset[0] = '\0';
    }

    ngx_gmtime(now / 1000 + minutes * 60, &tm);

    ngx_snprintf(date, sizeof(date), "%s, %4d-%02d-%02d%Z",
                 ngx_atp_weekdays[tm.ngx_tm_wday], tm.ngx_tm_year,
                 tm.ngx_tm_mon, tm.ngx_tm_mday);

    return ngx_atp_json_format(pool, "[Today is %s, in the time zone %V%s. The "
                               "user is %Q.]", date, name, offset,
                               &turn->terms.grant.user.name);
}
