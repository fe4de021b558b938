
#include "turn/repair/ngx_atp_suspect_files.h"
#include "turn/context/ngx_atp_media.h"
#include "turn/repair/ngx_atp_lesson.h"
#include "turn/repair/ngx_atp_pdf_text.h"


static ngx_atp_suspect_file_t *ngx_atp_suspect_files_find(
    ngx_atp_repair_t *repair, const ngx_str_t *id);
static void ngx_atp_suspect_files_mark(ngx_atp_model_conf_t *model,
    const ngx_str_t *id, ngx_flag_t refused);


ngx_int_t
ngx_atp_suspect_files_list(ngx_atp_query_t *query)
{
    ngx_uint_t               i;
    ngx_array_t             *shown;
    ngx_atp_media_t         *media;
    ngx_atp_repair_t        *repair;
    ngx_atp_suspect_file_t  *file;

    repair = query->agent->repair;
    shown = query->attempt->prompt.media;

    for (i = 0; i < ngx_atp_count(shown); i++) {
        media = (ngx_atp_media_t *) shown->elts + i;

        if (ngx_atp_media_just_sent(query->agent->turn, &media->id)) {
            repair->new_files = 1;
            continue;
        }

        if (ngx_atp_suspect_files_find(repair, &media->id)) {
            continue;
        }

        file = ngx_array_push(&repair->files);
        if (file == NULL) {
            return NGX_ERROR;
        }

        file->id = media->id;
        file->text = media->text != 0;
        file->left_out = 0;
        file->taken = ngx_atp_lesson_recall(query->model,
                                            NGX_ATP_LESSON_FILE_TAKEN,
                                            ngx_atp_lesson_subject(&media->id))
                      != 0;
    }

    return NGX_OK;
}


static ngx_atp_suspect_file_t *
ngx_atp_suspect_files_find(ngx_atp_repair_t *repair, const ngx_str_t *id)
{
    ngx_uint_t               i;
    ngx_atp_suspect_file_t  *files;

    files = repair->files.elts;

    for (i = 0; i < repair->files.nelts; i++) {
        if (ngx_atp_text_equal(&files[i].id, id)) {
            return &files[i];
        }
    }

    return NULL;
}


/*
 * Images and PDFs go first: those that the model has never taken, then the
 * older half, then the rest.  Texts go last.  That is four requests at most.
 */

ngx_int_t
ngx_atp_suspect_files_leave_out(ngx_atp_repair_t *repair)
{
    ngx_uint_t               i, shown, untaken, texts, keep;
    ngx_atp_suspect_file_t  *files;

    files = repair->files.elts;

    shown = 0;
    untaken = 0;
    texts = 0;

    for (i = 0; i < repair->files.nelts; i++) {

        if (files[i].left_out) {
            continue;
        }

        if (files[i].text) {
            texts++;

        } else {
            shown++;
            untaken += !files[i].taken;
        }
    }

    if (shown + texts == 0) {
        return NGX_DECLINED;
    }

    keep = repair->halved ? 0 : shown / 2;

    for (i = 0; i < repair->files.nelts; i++) {

        if (files[i].left_out || (files[i].text && shown)) {
            continue;
        }

        if (untaken && untaken < shown) {
            files[i].left_out = !files[i].taken;

        } else if (keep) {
            keep--;
            repair->halved = 1;

        } else {
            files[i].left_out = 1;
        }
    }

    repair->files_blamed = 1;

    return NGX_OK;
}


/* the next refusal lists them again, without those that were summarised */

void
ngx_atp_suspect_files_restore(ngx_atp_repair_t *repair)
{
    repair->files.nelts = 0;
    repair->halved = 0;
}


ngx_flag_t
ngx_atp_suspect_files_omit(ngx_atp_query_t *query, const ngx_str_t *id)
{
    ngx_atp_repair_t        *repair;
    ngx_atp_suspect_file_t  *file;

    if (ngx_atp_media_just_sent(query->agent->turn, id)) {
        return 0;
    }

    repair = query->agent->repair;

    if (repair && repair->model == query->model) {
        file = ngx_atp_suspect_files_find(repair, id);

        if (file && file->left_out) {
            return 1;
        }
    }

    return ngx_atp_lesson_recall(query->model, NGX_ATP_LESSON_FILE_REFUSED,
                                 ngx_atp_lesson_subject(id))
           != 0;
}


void
ngx_atp_suspect_files_blame_new(ngx_atp_query_t *query)
{
    ngx_uint_t        i;
    ngx_array_t      *shown;
    ngx_atp_media_t  *media;

    shown = query->attempt->prompt.media;

    for (i = 0; i < ngx_atp_count(shown); i++) {
        media = (ngx_atp_media_t *) shown->elts + i;

        if (!media->text
            && ngx_atp_media_just_sent(query->agent->turn, &media->id))
        {
            ngx_atp_suspect_files_mark(query->model, &media->id, 1);
        }
    }
}


void
ngx_atp_suspect_files_learn(ngx_atp_query_t *query)
{
    ngx_uint_t               i;
    ngx_array_t             *shown;
    ngx_atp_media_t         *media;
    ngx_atp_repair_t        *repair;
    ngx_atp_suspect_file_t  *files;

    shown = query->attempt->prompt.media;

    for (i = 0; i < ngx_atp_count(shown); i++) {
        media = (ngx_atp_media_t *) shown->elts + i;

        if (!ngx_atp_pdf_text_shown(query, &media->id)) {
            ngx_atp_suspect_files_mark(query->model, &media->id, 0);
        }
    }

    ngx_atp_pdf_text_learn(query);

    /* if another repair came after theirs, the files may be innocent */

    repair = query->agent->repair;

    if (repair == NULL || repair->model != query->model
        || !repair->files_blamed)
    {
        return;
    }

    files = repair->files.elts;

    for (i = 0; i < repair->files.nelts; i++) {
        if (files[i].left_out) {
            ngx_atp_suspect_files_mark(query->model, &files[i].id, 1);
        }
    }
}


static void
ngx_atp_suspect_files_mark(ngx_atp_model_conf_t *model, const ngx_str_t *id,
    ngx_flag_t refused)
{
    uint64_t  file;

    file = ngx_atp_lesson_subject(id);

    if (refused) {
        ngx_atp_lesson_learn(model, NGX_ATP_LESSON_FILE_REFUSED, file, 1);
        return;
    }

    ngx_atp_lesson_learn(model, NGX_ATP_LESSON_FILE_TAKEN, file, 1);

    if (ngx_atp_lesson_recall(model, NGX_ATP_LESSON_FILE_REFUSED, file)) {
        ngx_atp_lesson_learn(model, NGX_ATP_LESSON_FILE_REFUSED, file, 0);
    }
}
