#pragma once

/* `dvpnode __complete INDEX WORD...`, which the scripts in completion/ call. The words are those
 * after "dvpnode", with their quotes, and INDEX counts from 1 to the one at the cursor.
 *
 * It prints the line ":files", or for each candidate its text, a tab and a description. The text
 * ends in a space unless more of the word is to come. It says nothing of an agent that is down. */
int complete_line(char **words);
