# Builds the launcher, the probe and the unit tests with MSVC, into build/msvc.

. "$PSScriptRoot/common.ps1"
trap { Stop-Script $_ }

Build-Cordon -WarningsAsErrors:($env:CI -eq 'true')
