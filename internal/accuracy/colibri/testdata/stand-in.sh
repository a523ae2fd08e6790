#!/bin/sh
# Stands in for colibri in SCORE mode, with the lines that the real engine prints.
# A request scores minus a hundredth of its last token's id.
#
#   FAULT_AT  the last token of the requests that get FAULT, until a file named cured exists
#   FAULT     hang, exit, nan, or else the line to print
#   JOURNAL   a file that is told of each launch, and of each request that is scored
set -eu
echo "launch $(find "$SCORE" -perm 600) TOPK=${TOPK-}" >>"$JOURNAL"
echo '== GLM C engine (glm_moe_dsa), cache=64 experts/layer | experts@8-bit dense@8-bit | idot: avx512-vnni =='
echo '[MTP] absent (draft=0)' >&2
echo 'loaded in 0.02s | resident dense: 0.21 MB | layers=5 experts=8 | MTP absent (draft=0)'
while read -r context continuation tokens; do
	last=${tokens##* }
	if [ "$last" != "${FAULT_AT-}" ] || [ -e cured ]; then
		echo "score $context $continuation $tokens" >>"$JOURNAL"
		printf -- '-%d.%02d0000 %d 0\n' $((last / 100)) $((last % 100)) "$continuation"
		continue
	fi
	case $FAULT in
	hang) exec sleep 600 ;;
	exit) echo 'pread: Input/output error' >&2 && exit 1 ;;
	nan) echo "-nan $continuation 0" ;;
	*) echo "$FAULT" ;;
	esac
done <"$SCORE"
