sources += files(run_command('sh', '-c', 'ls *.c | grep -vx main.c', check: true).stdout().split())

generated += import('gnome').compile_resources(
  'resources', 'resources.xml',
  c_name: 'api',
)
