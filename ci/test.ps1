# Builds with MSVC, then runs the unit tests and the conformance suite as the current user.
# Arguments go to `cordon-conform run`. The suite's report is left in build/results.

. "$PSScriptRoot/windows/common.ps1"
trap { Stop-Script $_ }

Build-Cordon -WarningsAsErrors:($env:CI -eq 'true')
$python = Install-Suite
$failed = @()

& (Join-Path $MsvcBuild 'cordon-tests.exe')
if ($LASTEXITCODE -ne 0) { $failed += 'the unit tests' }

& $python -m cordon_conformance run --program (Join-Path $MsvcBuild 'cordon.exe') `
    --probe (Join-Path $MsvcBuild 'cordon-probe.exe') --out "$Checkout/build/results" @args
if ($LASTEXITCODE -ne 0) { $failed += 'the conformance suite' }

if ($failed) {
    Write-Host "Failed: $($failed -join ' and ')."
    exit 1
}
Write-Host 'The unit tests and the conformance suite passed.'
exit 0
