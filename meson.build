project(
  'dvpnode', 'c',
  version: '0.1.0',
  license: 'GPL-2.0-or-later',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu17', 'warning_level=2', 'werror=true', 'buildtype=debugoptimized'],
)

compiler = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DDVPNODE_VERSION="@0@"'.format(meson.project_version()),
  '-DG_LOG_DOMAIN="dvpnode"',
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74',
  '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_74',
  # Every kind's struct is also accessed as an Object.
  '-fno-strict-aliasing',
  compiler.get_supported_arguments(
    '-Wshadow', '-Wformat=2', '-Wmissing-prototypes', '-Wstrict-prototypes', '-Wvla',
    '-Wno-missing-field-initializers', '-fstack-protector-strong',
  ),
  language: 'c',
)
# It needs the optimizer, and hides from the sanitizers what they look for.
if get_option('optimization') not in ['0', 'plain'] and get_option('b_sanitize') == 'none'
  add_project_arguments('-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=2', language: 'c')
endif

libraries = [
  compiler.find_library('bz2', has_headers: 'bzlib.h'),
  dependency('gio-unix-2.0', version: '>= 2.74', include_type: 'system'),
  dependency('gnutls'),
  dependency('jansson', version: '>= 2.14'),
  dependency('libarchive'),
  dependency('libcurl', version: '>= 7.87'),
  dependency('liblzma'),
  dependency('libmicrohttpd', version: '>= 0.9.75'),
  dependency('libnl-route-3.0', include_type: 'system'),
  dependency('libpci'),
  dependency('libsystemd'),
  dependency('libudev'),
  dependency('libvirt', version: '>= 9.0'),
  dependency('libvirt-qemu'),
  dependency('libxml-2.0', include_type: 'system'),
  dependency('libzstd'),
  dependency('sqlite3'),
  dependency('yaml-0.1'),
  dependency('zlib'),
]

sources = []
generated = []
foreach dir : ['base', 'api', 'model', 'client', 'cloudinit', 'disks', 'gpu', 'group', 'net', 'vm',
               'agent', 'cluster', 'cli']
  subdir(dir)
endforeach

# Everything but main(), so that the unit tests can link it.
core_library = static_library('core', sources, generated, dependencies: libraries)
core = declare_dependency(link_with: core_library, dependencies: libraries, include_directories: '.',
                          sources: types[0])

# Whole, or of two functions with one name the linker would take either without a word.
dvpnode = executable('dvpnode', 'cli/main.c', types[0], link_whole: core_library,
                     dependencies: libraries, install: true)

doc_dir = get_option('datadir') / 'doc/dvpnode'
install_data('README.md', 'CHANGELOG.md', install_dir: doc_dir)
foreach dir : ['docs', 'examples']
  install_subdir(dir, install_dir: doc_dir)
endforeach

# Prometheus cannot rely on the documentation being installed. The link is for docs/metrics.md.
install_data('monitoring/alerts.yaml', install_dir: get_option('datadir') / 'dvpnode/monitoring')
install_symlink('monitoring', pointing_to: '../../dvpnode/monitoring', install_dir: doc_dir)

subdir('man')
subdir('completion')
if get_option('service')
  subdir('systemd')
endif
if get_option('tests')
  subdir('tests')
endif
