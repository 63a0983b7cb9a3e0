sources += files(run_command('sh', '-c', 'ls *.c | grep -vx -e main.c -e manual.c', check: true).stdout().split())
