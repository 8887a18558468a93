# Unpacks the kit and runs it as a user would: with no administrator, from a path with spaces.
#
#   KIT_ZIP     the zip that ci/kit builds
#   RUN_AS      standard or current
#   OUT_FOLDER  gets the results folder
#Requires -Version 7.3

. "$PSScriptRoot/account.ps1"
trap { Stop-Script $_ }

$folder = Get-FullPath 'build/the kit'
$out = [IO.Directory]::CreateDirectory((Get-FullPath $env:OUT_FOLDER))
[IO.Compression.ZipFile]::ExtractToDirectory((Get-FullPath $env:KIT_ZIP), $folder)
$status = Invoke-As $env:RUN_AS (Join-Path $folder 'check.cmd') '--anonymous' -Write $folder
Get-ChildItem -LiteralPath $folder -Filter 'results-*' | Move-Item -Destination $out.FullName
exit $status
