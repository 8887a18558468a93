# Completion of cordon for PowerShell. The subcommands and options come from its --help.
Register-ArgumentCompleter -Native -CommandName cordon, cordon.exe -ScriptBlock {
    param($word, $command, $position)
    $before = @($command.CommandElements | Where-Object { $_.Extent.EndOffset -lt $position } |
        ForEach-Object { $_.Extent.Text })
    if ($before -contains '--') { return }
    $topic = @($before | Select-Object -Skip 1 -First 1)
    $help = & $command.GetCommandName() @topic --help 2>$null | Out-String
    $pattern = if (-not $topic) { '(?m)(?<=^  cordon )[-a-z]+' }
        elseif ($word -like '-*') { '--[a-z][-a-z]+' }
        else { "(?<= $([regex]::Escape($before[-1])) )[-a-z]+(\|[-a-z]+)+" }
    [regex]::Matches($help, $pattern) | ForEach-Object { $_.Value.Split('|') } |
        Where-Object { $_.StartsWith($word) } | Sort-Object -Unique
}
