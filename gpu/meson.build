sources += files(run_command('sh', '-c', 'ls *.c | grep -vx main.c', check: true).stdout().split())
