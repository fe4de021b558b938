
#include "codec/ngx_atp_path.h"
#include "codec/json/ngx_atp_json.h"


/* with the leading slash */
#define NGX_ATP_MAX_PATH  1024


const char *
ngx_atp_path_fault(const ngx_str_t *path)
{
    size_t     i;
    ngx_str_t  segment;

    if (!ngx_atp_text_valid(path)
        || ngx_atp_text_length(path) >= NGX_ATP_MAX_PATH)
    {
        return "A path is UTF-8 of at most 1024 characters.";
    }

    segment.data = path->data;

    for (i = 0; path->len && i <= path->len; i++) {

        if (i < path->len && path->data[i] != '/') {

            if (ngx_atp_path_is_control(path->data[i]) || path->data[i] == '\\')
            {
                return "A path has no backslash and no control character.";
            }

            continue;
        }

        segment.len = path->data + i - segment.data;

        if (segment.len == 0) {
            return "A path has no doubled or trailing slash.";
        }

        if (ngx_atp_text_is(&segment, ".") || ngx_atp_text_is(&segment, "..")) {
            return "A path stays inside the workspace: it has no \".\" or "
                   "\"..\" segment.";
        }

        segment.data += segment.len + (i < path->len);
    }

    return NULL;
}


ngx_str_t
ngx_atp_path_name(const ngx_str_t *path)
{
    size_t     i;
    ngx_str_t  name;

    name = *path;

    for (i = 0; i < path->len; i++) {
        if (path->data[i] == '/' || path->data[i] == '\\') {
            name.data = path->data + i + 1;
            name.len = path->len - i - 1;
        }
    }

    return name;
}


ngx_str_t *
ngx_atp_path_prefix(ngx_pool_t *pool, const ngx_str_t *directory)
{
    return directory->len ? ngx_atp_json_format(pool, "%V/", directory)
                          : ngx_atp_json_text(NULL, NULL);
}
