# Runs the conformance suite, compares it with a baseline if there is one, and writes the job's
# summary. action.yml describes the inputs; each is the variable CONFORM_NAME, and may be empty.
#
# Exits 0 if all is well, 1 if a guarantee broke or regressed, and 2 if the suite could not run.
#Requires -Version 7.3

. "$PSScriptRoot/account.ps1"
trap { Stop-Script $_ }

function Get-InputFile([string] $Name, [string] $Path) {
    if (-not (Test-Path -LiteralPath $Path)) { throw "${Name}: $Path does not exist" }
    Get-FullPath $Path
}

function Add-Summary([string] $Markdown) {
    if ($env:GITHUB_STEP_SUMMARY) {
        Add-Content -LiteralPath $env:GITHUB_STEP_SUMMARY -Value $Markdown
    }
}

if ($env:CONFORM_USER -notin 'standard', 'current') { throw 'user must be standard or current' }
if ($env:CONFORM_FAIL_ON_REGRESSION -notin 'true', 'false') {
    throw 'fail-on-regression must be true or false'
}

$out = Get-FullPath $env:CONFORM_OUT
$results = Join-Path $out 'results.json'
$fetched = "$env:BASELINE_FOLDER/results.json"
$baseline = switch ($env:CONFORM_BASELINE) {
    'none' { }
    'last-good' { if (Test-Path -LiteralPath $fetched) { $fetched } }
    default { Get-InputFile baseline $_ }
}
if ($baseline -and $baseline.TrimEnd('/', '\') -in $out.TrimEnd('/', '\'), $results) {
    throw 'this run would overwrite its baseline; choose another folder for out'
}

$files = [ordered]@{}
foreach ($name in 'program', 'probe', 'expectations', 'target-file', 'cases') {
    $variable = 'CONFORM_' + $name.ToUpperInvariant().Replace('-', '_')
    $path = [Environment]::GetEnvironmentVariable($variable)
    if ($path) { $files[$name] = Get-InputFile $name $path }
}
if (-not $env:CONFORM_PROGRAM -and -not $env:CONFORM_COMMAND -and -not $env:CONFORM_TARGET_FILE -and
    "$env:CONFORM_TARGET" -in '', 'cordon', 'cordon-compatible') {
    Build-Cordon
    $files.program = Join-Path $MsvcBuild 'cordon.exe'
}

# In the form --name=value, no value can be taken for an option.
$arguments = @(
    '-m', 'cordon_conformance', 'run', "--out=$out"
    if ($env:CONFORM_TARGET) { "--target=$env:CONFORM_TARGET" }
    if ($env:CONFORM_COMMAND) { "--command=$env:CONFORM_COMMAND" }
    if ($env:CONFORM_SELECT) { "-k=$env:CONFORM_SELECT" }
    if ($env:CONFORM_FAT_FOLDER) { "--fat-folder=$env:CONFORM_FAT_FOLDER" }
    foreach ($name in $files.Keys) { "--$name=$($files[$name])" }
)

$python = Install-Suite
$folders = @($files.Values | ForEach-Object { Split-Path $_ })
# Python also exits with 1 when it crashes, and then an earlier run's file must not speak for it.
Remove-Item -LiteralPath $results -ErrorAction Ignore
$status = Invoke-As $env:CONFORM_USER $python $arguments -Read $folders -Write $out
if ($status -notin 0, 1 -or -not (Test-Path -LiteralPath $results)) {
    throw "the suite could not run (exit status $status)"
}
Add-Summary (Get-Content -LiteralPath "$out/report.md" -Raw)

if ($baseline) {
    & $python -m cordon_conformance diff $baseline $results "--out=$out"
    $changed = $LASTEXITCODE
    if ($changed -notin 0, 1) { throw 'the results could not be compared with the baseline' }
    Add-Summary (Get-Content -LiteralPath "$out/diff.md" -Raw)
    if ($changed -and $env:CONFORM_FAIL_ON_REGRESSION -eq 'true') { $status = 1 }
} else {
    Add-Summary 'There were no earlier results to compare with.'
}
exit $status
