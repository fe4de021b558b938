# shellcheck shell=sh disable=SC2154

# nginx's configure reads this file to add rules to its Makefile.

ngx_atp_lua=$(find "$ngx_addon_dir"/ngx_atp_module/store/lua -name '*.lua' | sort | tr '\n' ' ')

cat << END >> "$NGX_MAKEFILE"

$NGX_OBJS/ngx_atp_lua.h:	$ngx_addon_dir/scripts/embed-lua.awk $ngx_atp_lua
	awk -f $ngx_addon_dir/scripts/embed-lua.awk $ngx_atp_lua > \$@.tmp
	mv \$@.tmp \$@

END
