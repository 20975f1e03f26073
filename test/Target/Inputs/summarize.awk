# Prints one line for each kernel of a PTX text: its parameters, how many addresses it
# computes, its global loads by type, and the narrow conversions that it uses.

function flush() {
  if (name == "") return
  printf "%s params(%s) addresses=%d", name, params, addresses
  printf " codes=%d scales(%s) cvt(%s)\n", codeBytes, scales, cvts
  params = scales = cvts = ""
  addresses = codeBytes = 0
}
function append(list, item) { return list == "" ? item : list " " item }

$2 == ".entry" { flush(); name = $3; sub(/\(/, "", name) }
$1 == ".param" { params = append(params, $3 == ".ptr" ? "ptr" : substr($2, 2)) }
$1 == "add.s64" || $1 ~ /^mad\.wide/ { addresses++ }
$1 ~ /^ld\.global\.nc\.v[24]\.b32$/ { codeBytes += $1 ~ /v4/ ? 16 : 8; next }
$1 ~ /^ld\.global/ { type = $1; sub(/.*\./, "", type); scales = append(scales, type) }
match($0, /f16x2\.u?e[0-9]m[0-9]/) {
  type = substr($0, RSTART + 6, RLENGTH - 6)
  if (index(cvts, type) == 0) cvts = append(cvts, type)
}
END { flush() }
