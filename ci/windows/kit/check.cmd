@echo off
rem Tests Cordon on this PC. README.txt says more, and `check.cmd --help` lists the options.
setlocal DisableDelayedExpansion
if exist "%~dp0python\python.exe" goto run
echo Extract the whole zip first, and then run the check.cmd that is in the new folder.
pause
exit /b 2

:run
"%~dp0python\python.exe" -I -m cordon_conformance.kit %*
exit /b %ERRORLEVEL%
