#!/bin/sh
libraries=$(echo "{{.Programs}}"/usr/lib/*-linux-gnu)
export LD_LIBRARY_PATH="$libraries" XTABLES_LIBDIR="$libraries/xtables"
exec "{{.Programs}}/usr/sbin/xtables-legacy-multi" "${0##*/}" "$@"
