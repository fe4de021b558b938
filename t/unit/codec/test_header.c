
#include "ngx_atp_test.h"
#include "codec/ngx_atp_header.h"


static ngx_str_t *
filename(ngx_pool_t *pool, char *value)
{
    ngx_str_t  result;

    if (ngx_atp_header_parameter(pool, str(value), "filename", &result)
        != NGX_OK)
    {
        return str("declined");
    }

    return ngx_atp_json_format(pool, "<%V>", &result);
}


#define check_name(parameters, expected)                                      \
    check_str(filename(pool, "form-data" parameters), expected)


TEST(finds_a_parameter_among_others)
{
    check_name("", "<>");
    check_name("; name=\"; filename=x\"", "<>");
    check_name(";FileName = a.txt ; x=1", "<a.txt>");
    check_name("; flag; x=; filename=\"a; b=c.txt\";", "<a; b=c.txt>");
}


TEST(undoes_the_escapes_of_browsers_and_libraries)
{
    check_name("; filename=\"say %22hi%22%0A 100%25.txt\"",
               "<say \"hi\"\n 100%25.txt>");
    check_name("; filename=\"say \\\"hi\\\" \\\\\"", "<say \"hi\" \\>");
    check_name("; filename=\"C:\\dir\\caf\xc3\xa9\\\"",
               "<C:\\dir\\caf\xc3\xa9\\>");
}


TEST(prefers_the_extended_form)
{
    check_name("; filename*=UTF-8''caf%C3%A9+%2522; filename=cafe",
               "<caf\xc3\xa9+%22>");
    check_name("; filename=\"caf\xe9\"; filename*=iso-8859-1'fr'caf%E9",
               "<caf\xc3\xa9>");
}


TEST(declines_what_it_cannot_read)
{
    check_name("; filename=\"open", "declined");
    check_name("; filename=\"caf\xe9\"", "declined");
    check_name("; filename*=cafe", "declined");
    check_name("; filename*=UTF-8''caf%E9", "declined");
}
