
/*
 * atp_metrics, in Prometheus's text format.  The only label values are our
 * own words and the names of blocks, so none needs escaping.
 */


#include "api/ngx_atp_reply.h"
#include "api/report/ngx_atp_probe.h"
#include "net/ngx_atp_account.h"
#include "turn/ngx_atp_telemetry.h"


#define NGX_ATP_METRICS_TYPE  "text/plain; version=0.0.4; charset=utf-8"
#define NGX_ATP_METRICS_LINE  512


typedef struct {
    ngx_atp_buf_t  *out;
    const char     *family;    /* the metric that is being written */
    ngx_str_t       subject;   /* its samples' common label, or empty */
    u_char          label[NGX_ATP_METRICS_LINE];
} ngx_atp_metrics_t;

typedef void (*ngx_atp_model_samples_pt)(ngx_atp_metrics_t *page,
    ngx_atp_model_conf_t *model);
typedef void (*ngx_atp_source_samples_pt)(ngx_atp_metrics_t *page,
    ngx_atp_source_t *source);


static void ngx_atp_metrics_show(ngx_atp_request_t *rq);
static void ngx_atp_metrics_turns(ngx_atp_metrics_t *page);
static void ngx_atp_metrics_account(ngx_atp_metrics_t *page,
    ngx_atp_resource_stats_t *account);
static void ngx_atp_metrics_fleet(ngx_atp_metrics_t *page,
    ngx_atp_probe_t *probe);
static void ngx_atp_metrics_models(ngx_atp_metrics_t *page);
static void ngx_atp_metrics_sources(ngx_atp_metrics_t *page);
static void ngx_atp_metrics_each_model(ngx_atp_metrics_t *page,
    ngx_atp_model_samples_pt samples);
static void ngx_atp_metrics_each_source(ngx_atp_metrics_t *page,
    ngx_atp_source_samples_pt samples);
static void ngx_atp_metrics_attempts(ngx_atp_metrics_t *page,
    ngx_atp_model_conf_t *model);
static void ngx_atp_metrics_first_token(ngx_atp_metrics_t *page,
    ngx_atp_model_conf_t *model);
static void ngx_atp_metrics_tokens(ngx_atp_metrics_t *page,
    ngx_atp_model_conf_t *model);
static void ngx_atp_metrics_cost(ngx_atp_metrics_t *page,
    ngx_atp_model_conf_t *model);
static void ngx_atp_metrics_calls(ngx_atp_metrics_t *page,
    ngx_atp_source_t *source);
static void ngx_atp_metrics_checks(ngx_atp_metrics_t *page,
    ngx_atp_source_t *source);
static void ngx_atp_metrics_source_up(ngx_atp_metrics_t *page,
    ngx_atp_source_t *source);
static void ngx_atp_metrics_family(ngx_atp_metrics_t *page, const char *name,
    const char *type, const char *help);
static void ngx_atp_metrics_about(ngx_atp_metrics_t *page, const char *label,
    const ngx_str_t *name);
static void ngx_atp_metrics_gauge(ngx_atp_metrics_t *page, const char *name,
    int64_t value, const char *help);
static void ngx_atp_metrics_count(ngx_atp_metrics_t *page, const char *label,
    const char *value, ngx_atomic_uint_t count);
static void ngx_atp_metrics_archive(ngx_atp_metrics_t *page);
static void ngx_atp_metrics_tally(ngx_atp_metrics_t *page,
    ngx_atp_tally_t *tally);
static void ngx_atp_metrics_histogram(ngx_atp_metrics_t *page,
    ngx_atp_histogram_t *histogram);
static void ngx_atp_metrics_name(ngx_atp_metrics_t *page, const char *suffix);
static void ngx_atp_metrics_print(ngx_atp_metrics_t *page, const char *fmt,
    ...);


const ngx_atp_route_t  ngx_atp_metrics_routes[] = {

    { NGX_HTTP_GET|NGX_HTTP_HEAD, "",
      NGX_ATP_ROUTE_PUBLIC, ngx_atp_metrics_show, ngx_atp_probe },

    { 0, NULL, 0, NULL, NULL }
};


static void
ngx_atp_metrics_show(ngx_atp_request_t *rq)
{
    ngx_atp_metrics_t  page;

    page.out = &rq->out;

    ngx_atp_metrics_turns(&page);
    ngx_atp_metrics_fleet(&page, rq->data);
    ngx_atp_metrics_models(&page);
    ngx_atp_metrics_sources(&page);

    ngx_atp_reply_as(rq, NGX_HTTP_OK, NGX_ATP_METRICS_TYPE);
}


static void
ngx_atp_metrics_turns(ngx_atp_metrics_t *page)
{
    ngx_uint_t        i;
    ngx_atp_gauges_t  gauges;

    ngx_atp_metrics_family(page, "turns_total", "counter",
                           "Turns that this nginx ended.");

    for (i = 0; i < NGX_ATP_STATS_OUTCOMES; i++) {
        ngx_atp_metrics_count(page, "outcome", ngx_atp_stats_outcomes[i],
                              ngx_atp_stats->turns[i]);
    }

    ngx_atp_metrics_family(page, "takeovers_total", "counter",
                           "Turns taken over after their lease ran out.");
    ngx_atp_metrics_print(page, "atp_takeovers_total %uA\n",
                          ngx_atp_stats->takeovers);

    ngx_atp_metrics_archive(page);

    ngx_atp_metrics_family(page, "audit_lines_total", "counter",
                           "Lines for the audit log.");
    ngx_atp_metrics_tally(page, &ngx_atp_stats->audit_lines);

    ngx_atp_metrics_family(page, "spans_total", "counter",
                           "Spans for the collector of traces.");
    ngx_atp_metrics_tally(page, &ngx_atp_stats->spans);

    ngx_atp_metrics_family(page, "feedback_total", "counter",
                           "Ratings that users gave to answers.");
    ngx_atp_metrics_count(page, "rating", "up", ngx_atp_stats->rated_up);
    ngx_atp_metrics_count(page, "rating", "down", ngx_atp_stats->rated_down);

    ngx_atp_metrics_family(page, "queue_wait_seconds", "histogram",
                           "Time from a turn's acceptance to its start.");
    ngx_atp_metrics_histogram(page, &ngx_atp_stats->queue_wait);

    ngx_atp_stats_sum_gauges(&gauges);

    ngx_atp_metrics_gauge(page, "turns_running", gauges.turns,
                          "Turns that the workers of this nginx hold.");
    ngx_atp_metrics_gauge(page, "streams_open", gauges.streams,
                          "Event streams that this nginx serves.");

    ngx_atp_metrics_account(page, gauges.account);
}


static void
ngx_atp_metrics_account(ngx_atp_metrics_t *page,
    ngx_atp_resource_stats_t *account)
{
    ngx_uint_t  n;

    ngx_atp_metrics_family(page, "account_used", "gauge",
                           "What the workers of this nginx have in use.");

    for (n = 0; n < NGX_ATP_RESOURCES; n++) {
        ngx_atp_metrics_count(page, "resource", ngx_atp_account_name(n),
                              account[n].used);
    }

    ngx_atp_metrics_family(page, "account_limit", "gauge",
                           "The most that they may have in use.");

    for (n = 0; n < NGX_ATP_RESOURCES; n++) {
        ngx_atp_metrics_count(page, "resource", ngx_atp_account_name(n),
                              account[n].limit);
    }

    ngx_atp_metrics_family(page, "account_waiting", "gauge",
                           "Requests and turns that wait for a resource.");

    for (n = 0; n < NGX_ATP_RESOURCES; n++) {
        ngx_atp_metrics_count(page, "resource", ngx_atp_account_name(n),
                              account[n].waiting);
    }
}


static void
ngx_atp_metrics_fleet(ngx_atp_metrics_t *page, ngx_atp_probe_t *probe)
{
    ngx_atp_slots_conf_t  *slots = &ngx_atp_main_conf->slots;

    ngx_atp_metrics_gauge(page, "redis_up", probe->redis.connected,
                          "Whether Redis answers.");

    if (slots->total) {
        ngx_atp_metrics_gauge(page, "slots_limit", slots->total,
                              "Turns that may run at once in the fleet.");
    }

    /* without Redis these are left out, since a zero would look real */

    if (!probe->redis.connected) {
        return;
    }

    ngx_atp_metrics_gauge(page, "redis_forgetful", probe->redis.forgetful,
                          "Whether a restart would empty Redis.");
    ngx_atp_metrics_gauge(page, "redis_evicting", probe->redis.evicting,
                          "Whether Redis would evict keys when it is full.");
    ngx_atp_metrics_gauge(page, "redis_short_of_replicas",
                          probe->redis.short_of_replicas,
                          "Whether Redis has too few replicas.");
    ngx_atp_metrics_gauge(page, "redis_unsafe", probe->redis.risk != NULL,
                          "Whether commands are refused because Redis could "
                          "lose them.");
    ngx_atp_metrics_gauge(page, "redis_full", probe->redis.full,
                          "Whether Redis has no memory left.");

    ngx_atp_metrics_family(page, "redis_memory_ratio", "gauge",
                           "The share of maxmemory that is used.");
    ngx_atp_metrics_print(page, "atp_redis_memory_ratio %.3f\n",
                          probe->redis.memory_used);

    ngx_atp_metrics_gauge(page, "queue_depth", probe->queued,
                          "Turns that wait for a slot in the fleet.");

    if (slots->total || slots->per_user) {
        ngx_atp_metrics_gauge(page, "slots_used", probe->running,
                              "Slots that are taken in the fleet.");
    }
}


static void
ngx_atp_metrics_models(ngx_atp_metrics_t *page)
{
    ngx_atp_metrics_family(page, "model_attempts_total", "counter",
                           "Requests to models.");
    ngx_atp_metrics_each_model(page, ngx_atp_metrics_attempts);

    ngx_atp_metrics_family(page, "model_first_token_seconds", "histogram",
                           "Time from a request to the model's first output.");
    ngx_atp_metrics_each_model(page, ngx_atp_metrics_first_token);

    ngx_atp_metrics_family(page, "model_tokens_total", "counter",
                           "Tokens that models read and wrote.");
    ngx_atp_metrics_each_model(page, ngx_atp_metrics_tokens);

    ngx_atp_metrics_family(page, "model_cost_usd_total", "counter",
                           "What the models that have a price cost.");
    ngx_atp_metrics_each_model(page, ngx_atp_metrics_cost);
}


static void
ngx_atp_metrics_sources(ngx_atp_metrics_t *page)
{
    ngx_atp_metrics_family(page, "tool_calls_total", "counter",
                           "Tool calls that have ended.");
    ngx_atp_metrics_each_source(page, ngx_atp_metrics_calls);

    /* no block's name begins with an underscore */

    ngx_atp_metrics_about(page, "source", &(ngx_str_t) ngx_string("_builtin"));
    ngx_atp_metrics_tally(page, &ngx_atp_stats->builtin_calls);

    ngx_atp_metrics_about(page, "source", &(ngx_str_t) ngx_string("_client"));
    ngx_atp_metrics_tally(page, &ngx_atp_stats->client_calls);

    ngx_atp_metrics_family(page, "source_checks_total", "counter",
                           "Checks of sources, by all workers.");
    ngx_atp_metrics_each_source(page, ngx_atp_metrics_checks);

    ngx_atp_metrics_family(page, "source_up", "gauge",
                           "Whether a source passed its latest check.");
    ngx_atp_metrics_each_source(page, ngx_atp_metrics_source_up);
}


static void
ngx_atp_metrics_each_model(ngx_atp_metrics_t *page,
    ngx_atp_model_samples_pt samples)
{
    ngx_uint_t              i;
    ngx_atp_model_conf_t  **models;

    models = ngx_atp_main_conf->models.elts;

    for (i = 0; i < ngx_atp_main_conf->models.nelts; i++) {
        ngx_atp_metrics_about(page, "model", &models[i]->name);
        samples(page, models[i]);
    }
}


static void
ngx_atp_metrics_each_source(ngx_atp_metrics_t *page,
    ngx_atp_source_samples_pt samples)
{
    ngx_uint_t          i;
    ngx_atp_source_t  **sources;

    sources = ngx_atp_main_conf->sources.elts;

    for (i = 0; i < ngx_atp_main_conf->sources.nelts; i++) {
        ngx_atp_metrics_about(page, "source", &sources[i]->name);
        samples(page, sources[i]);
    }
}


static void
ngx_atp_metrics_attempts(ngx_atp_metrics_t *page, ngx_atp_model_conf_t *model)
{
    ngx_uint_t  i;

    for (i = 0; i <= NGX_ATP_LAST_REQUEST_FAILURE; i++) {
        ngx_atp_metrics_count(page, "result", ngx_atp_telemetry_result(i),
                              model->stats->results[i]);
    }

    ngx_atp_metrics_count(page, "result", "stopped", model->stats->stopped);
}


static void
ngx_atp_metrics_first_token(ngx_atp_metrics_t *page,
    ngx_atp_model_conf_t *model)
{
    ngx_atp_metrics_histogram(page, &model->stats->first_token);
}


static void
ngx_atp_metrics_tokens(ngx_atp_metrics_t *page, ngx_atp_model_conf_t *model)
{
    ngx_atp_metrics_count(page, "kind", "input", model->stats->input_tokens);
    ngx_atp_metrics_count(page, "kind", "cached", model->stats->cached_tokens);
    ngx_atp_metrics_count(page, "kind", "output", model->stats->output_tokens);
}


static void
ngx_atp_metrics_cost(ngx_atp_metrics_t *page, ngx_atp_model_conf_t *model)
{
    if (model->priced) {
        ngx_atp_metrics_name(page, "");
        ngx_atp_json_write(page->out, "%$\n", (int64_t) model->stats->cost);
    }
}


static void
ngx_atp_metrics_calls(ngx_atp_metrics_t *page, ngx_atp_source_t *source)
{
    ngx_atp_metrics_tally(page, &source->stats->calls);
}


static void
ngx_atp_metrics_checks(ngx_atp_metrics_t *page, ngx_atp_source_t *source)
{
    ngx_atp_metrics_tally(page, &source->stats->checks);
}


static void
ngx_atp_metrics_source_up(ngx_atp_metrics_t *page, ngx_atp_source_t *source)
{
    const char  *health;

    health = ngx_atp_source_health(source);

    if (ngx_strcmp(health, "unknown") != 0) {
        ngx_atp_metrics_name(page, "");
        ngx_atp_metrics_print(page, "%d\n", ngx_strcmp(health, "up") == 0);
    }
}


static void
ngx_atp_metrics_family(ngx_atp_metrics_t *page, const char *name,
    const char *type, const char *help)
{
    page->family = name;
    ngx_str_set(&page->subject, "");

    ngx_atp_metrics_print(page, "# HELP atp_%s %s\n# TYPE atp_%s %s\n", name,
                          help, name, type);
}


static void
ngx_atp_metrics_about(ngx_atp_metrics_t *page, const char *label,
    const ngx_str_t *name)
{
    page->subject.data = page->label;
    page->subject.len = ngx_snprintf(page->label, sizeof(page->label),
                                     "%s=\"%V\"", label, name)
                        - page->label;
}


static void
ngx_atp_metrics_gauge(ngx_atp_metrics_t *page, const char *name, int64_t value,
    const char *help)
{
    ngx_atp_metrics_family(page, name, "gauge", help);
    ngx_atp_metrics_print(page, "atp_%s %L\n", name, value);
}


static void
ngx_atp_metrics_count(ngx_atp_metrics_t *page, const char *label,
    const char *value, ngx_atomic_uint_t count)
{
    ngx_atp_metrics_print(page, "atp_%s%s{%V%s%s=\"%s\"} %uA\n", page->family,
                          ngx_strcmp(label, "le") == 0 ? "_bucket" : "",
                          &page->subject, page->subject.len ? "," : "", label,
                          value, count);
}


static void
ngx_atp_metrics_archive(ngx_atp_metrics_t *page)
{
    ngx_atp_metrics_family(page, "archive_requests_total", "counter",
                           "Requests to the archive's store.");
    ngx_atp_metrics_tally(page, &ngx_atp_stats->archive_requests);

    ngx_atp_metrics_family(page, "archive_chats_total", "counter",
                           "Chats that moved to the archive, and back.");
    ngx_atp_metrics_count(page, "move", "archived",
                          ngx_atp_stats->archived_chats);
    ngx_atp_metrics_count(page, "move", "revived",
                          ngx_atp_stats->revived_chats);
}


static void
ngx_atp_metrics_tally(ngx_atp_metrics_t *page, ngx_atp_tally_t *tally)
{
    ngx_atp_metrics_count(page, "result", "ok", tally->ok);
    ngx_atp_metrics_count(page, "result", "error", tally->failed);
}


static void
ngx_atp_metrics_histogram(ngx_atp_metrics_t *page,
    ngx_atp_histogram_t *histogram)
{
    char               bound[NGX_INT64_LEN];
    ngx_uint_t         i;
    ngx_atomic_uint_t  count;

    count = 0;

    for (i = 0; i < NGX_ATP_STATS_BOUNDS; i++) {
        count += histogram->buckets[i];

        snprintf(bound, sizeof(bound), "%g",
                 (double) ngx_atp_stats_bounds[i] / 1000);

        ngx_atp_metrics_count(page, "le", bound, count);
    }

    count += histogram->buckets[i];

    ngx_atp_metrics_count(page, "le", "+Inf", count);

    ngx_atp_metrics_name(page, "_sum");
    ngx_atp_metrics_print(page, "%.3f\n", (double) histogram->sum / 1000);

    ngx_atp_metrics_name(page, "_count");
    ngx_atp_metrics_print(page, "%uA\n", count);
}


/* the start of a sample that has no label but the subject */

static void
ngx_atp_metrics_name(ngx_atp_metrics_t *page, const char *suffix)
{
    ngx_atp_metrics_print(page, page->subject.len ? "atp_%s%s{%V} "
                                                  : "atp_%s%s ",
                          page->family, suffix, &page->subject);
}


static void
ngx_atp_metrics_print(ngx_atp_metrics_t *page, const char *fmt, ...)
{
    u_char   line[NGX_ATP_METRICS_LINE], *end;
    va_list  args;

    va_start(args, fmt);
    end = ngx_vslprintf(line, line + sizeof(line), fmt, args);
    va_end(args);

    ngx_atp_buf_append(page->out, line, end - line);
}
