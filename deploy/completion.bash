# shellcheck shell=bash
# Bash completion. It reads the program's own --help, so the two always agree.
_artifact_bloom() {
  local word=${COMP_WORDS[COMP_CWORD]} depth=1 names
  [[ ! ${COMP_WORDS[1]} =~ ^(catalog|lease|snapshot)$ ]] || depth=2
  if [[ $word == -* ]]; then
    names=$("$1" "${COMP_WORDS[@]:1:COMP_CWORD > depth ? depth : COMP_CWORD - 1}" --help 2>/dev/null |
      sed -nE 's/^ {2,10}(-h, *)?(--[a-z-]+).*/\2/p')
  elif ((COMP_CWORD <= depth)); then
    names=$("$1" "${COMP_WORDS[@]:1:COMP_CWORD - 1}" --help 2>/dev/null |
      sed -nE '/^subcommands:/I,$ s/^  ([a-z]+)  .*/\1/p')
  fi
  mapfile -t COMPREPLY < <(compgen -W "${names-}" -- "$word")
}
complete -o default -F _artifact_bloom artifact-bloom
