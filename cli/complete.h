/* Shell completion: the hidden command `dvpnode __complete INDEX WORD...`, which the scripts in
 * completion/ call. */
#pragma once

/* Prints the line ":files", or one line for each candidate: its text, a tab and a description. The
 * text ends in a space if it completes the word. An unreachable agent is not reported.
 *
 * `words` is INDEX, then the words after "dvpnode" with their quotes. INDEX is the position of the
 * word at the cursor, counted from 1. Returns the exit status. */
int complete_line(char **words);
