
#include "codec/json/ngx_atp_canonical.h"

#include <float.h>
#include <math.h>


#define NGX_ATP_CANONICAL_NUMBER_LEN  32

/* ECMAScript uses an exponent when the decimal point lies outside these */
#define NGX_ATP_CANONICAL_MIN_POINT   -5
#define NGX_ATP_CANONICAL_MAX_POINT   21


/* digits * 10^exponent */

typedef struct {
    uint64_t    digits;
    ngx_int_t   exponent;
} ngx_atp_decimal_t;


static ngx_int_t ngx_atp_canonical_array(ngx_atp_buf_t *out,
    const ngx_atp_json_t *array);
static ngx_int_t ngx_atp_canonical_object(ngx_atp_buf_t *out,
    const ngx_atp_json_t *object);
static ngx_int_t ngx_atp_canonical_number(ngx_atp_buf_t *out,
    const ngx_atp_json_t *value);
static ngx_atp_decimal_t ngx_atp_canonical_shortest(double number);
static ngx_atp_decimal_t ngx_atp_canonical_round(double number, int precision);
static double ngx_atp_canonical_read(ngx_atp_decimal_t decimal);
static void ngx_atp_canonical_decimal(ngx_atp_buf_t *out,
    ngx_atp_decimal_t decimal);


ngx_int_t
ngx_atp_canonical_write(ngx_atp_buf_t *out, const ngx_atp_json_t *value)
{
    ngx_int_t  rc;

    switch (value ? value->type : NGX_ATP_JSON_NULL) {

    case NGX_ATP_JSON_ARRAY:
        rc = ngx_atp_canonical_array(out, value);
        break;

    case NGX_ATP_JSON_OBJECT:
        rc = ngx_atp_canonical_object(out, value);
        break;

    case NGX_ATP_JSON_NUMBER:
        rc = ngx_atp_canonical_number(out, value);
        break;

    default:
        ngx_atp_json_write(out, "%J", value);
        rc = NGX_OK;
    }

    return out->failed ? NGX_ERROR : rc;
}


static ngx_int_t
ngx_atp_canonical_array(ngx_atp_buf_t *out, const ngx_atp_json_t *array)
{
    ngx_int_t        rc;
    ngx_atp_json_t  *item;

    rc = NGX_OK;

    ngx_atp_json_write(out, "[");

    for (item = array->first; item && rc == NGX_OK; item = item->next) {
        ngx_atp_json_write(out, "%,");
        rc = ngx_atp_canonical_write(out, item);
    }

    ngx_atp_json_write(out, "]");

    return rc;
}


static ngx_int_t
ngx_atp_canonical_object(ngx_atp_buf_t *out, const ngx_atp_json_t *object)
{
    ngx_int_t               rc;
    ngx_uint_t              i;
    ngx_atp_json_member_t  *members;

    members = ngx_atp_json_sort(object, out->pool->log);
    if (members == NULL) {
        out->failed = NGX_ATP_BUF_NO_MEMORY;
        return NGX_ERROR;
    }

    rc = NGX_OK;

    ngx_atp_json_write(out, "{");

    for (i = 0; i < object->count && rc == NGX_OK; i++) {
        ngx_atp_json_write(out, "%,%Q:", &members[i].value->key);
        rc = ngx_atp_canonical_write(out, members[i].value);
    }

    ngx_atp_json_write(out, "}");

    ngx_free(members);

    return rc;
}


static ngx_int_t
ngx_atp_canonical_number(ngx_atp_buf_t *out, const ngx_atp_json_t *value)
{
    double  number;

    /* a short whole number has only one spelling in plain digits */

    if (value->text.len <= DBL_DIG
        && ngx_atoi(value->text.data, value->text.len) != NGX_ERROR)
    {
        ngx_atp_buf_add(out, &value->text);
        return NGX_OK;
    }

    number = ngx_atp_json_number(value, NULL, 0);

    if (isinf(number)) {
        return NGX_DECLINED;
    }

    if (number == 0) {
        ngx_atp_json_write(out, "0");
        return NGX_OK;
    }

    ngx_atp_buf_append(out, "-", number < 0);
    ngx_atp_canonical_decimal(out, ngx_atp_canonical_shortest(fabs(number)));

    return NGX_OK;
}


static ngx_atp_decimal_t
ngx_atp_canonical_shortest(double number)
{
    int                precision;
    ngx_atp_decimal_t  decimal;

    /* rounding a normal number to 15 digits finds any shorter form as well */

    precision = isnormal(number) ? DBL_DIG : 1;

    for ( /* void */ ; precision < DBL_DECIMAL_DIG; precision++) {
        decimal = ngx_atp_canonical_round(number, precision);

        if (ngx_atp_canonical_read(decimal) == number) {
            return decimal;
        }

        /*
         * Above a power of two, doubles lie twice as far apart as below it.
         * So the next decimal up may parse back to this double when the
         * nearest one does not.
         */

        decimal.digits++;

        if (ngx_atp_canonical_read(decimal) == number) {
            return decimal;
        }
    }

    return ngx_atp_canonical_round(number, DBL_DECIMAL_DIG);
}


static ngx_atp_decimal_t
ngx_atp_canonical_round(double number, int precision)
{
    char               *p;
    char                text[NGX_ATP_CANONICAL_NUMBER_LEN];
    ngx_atp_decimal_t   decimal;

    (void) snprintf(text, sizeof(text), "%.*e", precision - 1, number);

    decimal.digits = 0;

    for (p = text; *p != 'e'; p++) {
        if (*p >= '0' && *p <= '9') {
            decimal.digits = decimal.digits * 10 + (*p - '0');
        }
    }

    decimal.exponent = strtol(p + 1, NULL, 10) - (precision - 1);

    return decimal;
}


static double
ngx_atp_canonical_read(ngx_atp_decimal_t decimal)
{
    u_char  text[NGX_ATP_CANONICAL_NUMBER_LEN];

    ngx_sprintf(text, "%uLe%i%Z", decimal.digits, decimal.exponent);

    return strtod((char *) text, NULL);
}


static void
ngx_atp_canonical_decimal(ngx_atp_buf_t *out, ngx_atp_decimal_t decimal)
{
    u_char     digits[NGX_INT64_LEN + 1];
    ngx_int_t  len, point;

    static const char  zeros[] = "000000000000000000000";

    while (decimal.digits % 10 == 0) {
        decimal.digits /= 10;
        decimal.exponent++;
    }

    len = ngx_sprintf(digits, "%uL%Z", decimal.digits) - digits - 1;
    point = len + decimal.exponent;

    if (point < NGX_ATP_CANONICAL_MIN_POINT
        || point > NGX_ATP_CANONICAL_MAX_POINT)
    {
        ngx_atp_buf_append(out, digits, 1);
        ngx_atp_json_write(out, "%s%se%s%i", (len > 1) ? "." : "", digits + 1,
                           (point > 0) ? "+" : "", point - 1);

    } else if (point >= len) {
        ngx_atp_buf_append(out, digits, len);
        ngx_atp_buf_append(out, zeros, point - len);

    } else if (point > 0) {
        ngx_atp_buf_append(out, digits, point);
        ngx_atp_json_write(out, ".%s", digits + point);

    } else {
        ngx_atp_json_write(out, "0.");
        ngx_atp_buf_append(out, zeros, -point);
        ngx_atp_buf_append(out, digits, len);
    }
}
