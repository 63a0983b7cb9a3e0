#include "disks/signatures.h"

#define MAGIC(text) text, sizeof(text) - 1
#define ADVICE_TO_DECRYPT "decrypt it first"
#define ADVICE_TO_EXPORT "export it as a raw disk with the tool that made it"

/* The first match wins. */
static const struct {
    size_t offset;
    const char *magic;
    size_t length;
    FileType type;
} signatures[] = {
    { 0, MAGIC("QFI\xfb\0\0\0\1"), { FORMAT_UNSUPPORTED_DISK, "a qcow disk of version 1" } },
    { 0, MAGIC("QFI\xfb"), { FORMAT_QCOW2, "a qcow2 disk" } },
    { 0, MAGIC("KDMV"), { FORMAT_VMDK, "a vmdk disk" } },
    { 64, MAGIC("\x7f\x10\xda\xbe"), { FORMAT_VDI, "a vdi disk" } },
    { 0, MAGIC("vhdxfile"), { FORMAT_VHDX, "a vhdx disk" } },
    { 0, MAGIC("conectix"), { FORMAT_VHD, "a vhd disk" } },

    { 0, MAGIC("COWD"), { FORMAT_UNSUPPORTED_DISK, "a vmdk delta, which refers to another file" } },
    { 0,
      MAGIC("\xbe\xba\xfe\xca\0\0\0\0"),
      { FORMAT_UNSUPPORTED_DISK, "a vmdk delta, which refers to another file" } },
    { 0, MAGIC("QED\0"), { FORMAT_UNSUPPORTED_DISK, "a qed disk" } },
    { 0, MAGIC("WithoutFreeSpace"), { FORMAT_UNSUPPORTED_DISK, "a Parallels disk" } },
    { 0, MAGIC("WithouFreSpacExt"), { FORMAT_UNSUPPORTED_DISK, "a Parallels disk" } },
    { 0, MAGIC("Bochs Virtual HD Image"), { FORMAT_UNSUPPORTED_DISK, "a Bochs disk" } },
    { 0, MAGIC("#!/bin/sh\n#V2.0 Format\n"), { FORMAT_UNSUPPORTED_DISK, "a cloop disk" } },
    { 0,
      MAGIC("LUKS\xba\xbe"),
      { FORMAT_UNSUPPORTED_DISK, "encrypted with LUKS", ADVICE_TO_DECRYPT } },
    { 0,
      MAGIC("\x3a\xff\x26\xed"),
      { FORMAT_UNSUPPORTED_DISK, "an Android sparse image", "convert it with simg2img" } },
    { 0, MAGIC("VMA\0"), { FORMAT_UNSUPPORTED_DISK, "a Proxmox VMA backup", ADVICE_TO_EXPORT } },
    { 0, MAGIC("EVF\t\r\n\xff"), { FORMAT_UNSUPPORTED_DISK, "an EWF image", ADVICE_TO_EXPORT } },
    { 0,
      MAGIC("partclone-image"),
      { FORMAT_UNSUPPORTED_DISK, "a Partclone image", ADVICE_TO_EXPORT } },

    { 0, MAGIC("PK\3\4"), { FORMAT_UNSUPPORTED_WRAPPER, "a zip archive" } },
    { 0, MAGIC("PK\5\6"), { FORMAT_UNSUPPORTED_WRAPPER, "a zip archive" } },
    { 0, MAGIC("PK\7\x08"), { FORMAT_UNSUPPORTED_WRAPPER, "a zip archive" } },
    { 0, MAGIC("7z\xbc\xaf"), { FORMAT_UNSUPPORTED_WRAPPER, "a 7z archive" } },
    { 0, MAGIC("Rar!\x1a\7"), { FORMAT_UNSUPPORTED_WRAPPER, "a rar archive" } },
    { 0, MAGIC("MSCF\0\0\0\0"), { FORMAT_UNSUPPORTED_WRAPPER, "a cab archive" } },
    { 0, MAGIC("xar!"), { FORMAT_UNSUPPORTED_WRAPPER, "a xar archive" } },
    { 0, MAGIC("\x04\x22\x4d\x18"), { FORMAT_UNSUPPORTED_WRAPPER, "compressed with lz4" } },
    { 0, MAGIC("\x02\x21\x4c\x18"), { FORMAT_UNSUPPORTED_WRAPPER, "compressed with lz4" } },
    { 0, MAGIC("LZIP"), { FORMAT_UNSUPPORTED_WRAPPER, "compressed with lzip" } },
    { 0, MAGIC("LRZI"), { FORMAT_UNSUPPORTED_WRAPPER, "compressed with lrzip" } },
    { 0, MAGIC("\x89LZO\0"), { FORMAT_UNSUPPORTED_WRAPPER, "compressed with lzop" } },
    { 0, MAGIC("\x5d\0\0"), { FORMAT_UNSUPPORTED_WRAPPER, "compressed with lzma" } },
    { 0, MAGIC("\x1f\x9d\x90"), { FORMAT_UNSUPPORTED_WRAPPER, "compressed with compress (.Z)" } },
    { 0, MAGIC("\xff\6\0\0sNaPpY"), { FORMAT_UNSUPPORTED_WRAPPER, "compressed with snappy" } },
    { 0,
      MAGIC("Salted__"),
      { FORMAT_UNSUPPORTED_WRAPPER, "encrypted with OpenSSL", ADVICE_TO_DECRYPT } },
    { 0,
      MAGIC("age-encryption.org/"),
      { FORMAT_UNSUPPORTED_WRAPPER, "encrypted with age", ADVICE_TO_DECRYPT } },

    { 0,
      MAGIC("# Disk DescriptorFile"),
      { FORMAT_NOT_A_DISK, "a vmdk descriptor, which refers to other files", ADVICE_TO_CONVERT } },
    { 0, MAGIC("hsqs"), { FORMAT_NOT_A_DISK, "a squashfs file system" } },
    { 0, MAGIC("sqsh"), { FORMAT_NOT_A_DISK, "a squashfs file system" } },
    { 0, MAGIC("070701"), { FORMAT_NOT_A_DISK, "a cpio archive, such as an initrd" } },
    { 0, MAGIC("070702"), { FORMAT_NOT_A_DISK, "a cpio archive, such as an initrd" } },
    { 0, MAGIC("070707"), { FORMAT_NOT_A_DISK, "a cpio archive, such as an initrd" } },
    { 0, MAGIC("!<arch>\n"), { FORMAT_NOT_A_DISK, "an ar archive or a deb package" } },
    { 0, MAGIC("\xed\xab\xee\xdb"), { FORMAT_NOT_A_DISK, "an rpm package" } },
    { 0, MAGIC("MSWIM\0"), { FORMAT_NOT_A_DISK, "a Windows WIM archive" } },
    { 0, MAGIC("btrfs-stream\0"), { FORMAT_NOT_A_DISK, "a btrfs send stream" } },
    { 8, MAGIC("\xac\xcb\xba\xf5\2\0\0\0"), { FORMAT_NOT_A_DISK, "a ZFS send stream" } },
    { 0, MAGIC("QEVM"), { FORMAT_NOT_A_DISK, "the saved memory of a VM" } },
    { 0, MAGIC("LibvirtQemud"), { FORMAT_NOT_A_DISK, "the saved memory of a VM" } },
    { 0, MAGIC("GUESTRTS"), { FORMAT_NOT_A_DISK, "the guest state of a Hyper-V VM" } },
    { 0, MAGIC("MRVN"), { FORMAT_NOT_A_DISK, "the NVRAM of a VM" } },
    { 0, MAGIC("\x7f\x45LF"), { FORMAT_NOT_A_DISK, "an ELF program or kernel" } },
    { 0, MAGIC("\x27\x05\x19\x56"), { FORMAT_NOT_A_DISK, "a U-Boot kernel image" } },
    { 0, MAGIC("\xd0\x0d\xfe\xed"), { FORMAT_NOT_A_DISK, "a device tree" } },
    { 0, MAGIC("ANDROID!"), { FORMAT_NOT_A_DISK, "an Android boot image" } },
    { 0, MAGIC("\0\5\x16\7"), { FORMAT_NOT_A_DISK, "macOS file metadata" } },
    { 0, MAGIC("\0\0\0\1Bud1"), { FORMAT_NOT_A_DISK, "macOS file metadata" } },
    { 0, MAGIC("SQLite format 3"), { FORMAT_NOT_A_DISK, "an SQLite database" } },
    { 0, MAGIC("d8:announce"), { FORMAT_NOT_A_DISK, "a torrent" } },
    { 0, MAGIC("zsync: "), { FORMAT_NOT_A_DISK, "a zsync control file" } },
    { 0, MAGIC("%PDF-"), { FORMAT_NOT_A_DISK, "a PDF document" } },
    { 0, MAGIC("\x89PNG"), { FORMAT_NOT_A_DISK, "a PNG picture" } },
    { 0, MAGIC("\xff\xd8\xff"), { FORMAT_NOT_A_DISK, "a JPEG picture" } },
    { 0, MAGIC("GIF8"), { FORMAT_NOT_A_DISK, "a GIF picture" } },

    /* The order matters: an archive may have an ISO's magic number at this offset, and a hybrid ISO
       may start like a kernel. */
    { 32769, MAGIC("CD001"), { FORMAT_ISO, "an ISO" } },
    { 514, MAGIC("HdrS"), { FORMAT_NOT_A_DISK, "a Linux kernel" } },
    { 56, MAGIC("ARM\x64"), { FORMAT_NOT_A_DISK, "a Linux kernel" } },
    { 40, MAGIC("_FVH"), { FORMAT_NOT_A_DISK, "UEFI firmware or its variables" } },
};

const FileType *signatures_match(const guint8 *head, size_t length)
{
    for (size_t i = 0; i < G_N_ELEMENTS(signatures); i++)
        if (signatures[i].offset + signatures[i].length <= length &&
            memcmp(head + signatures[i].offset, signatures[i].magic, signatures[i].length) == 0)
            return &signatures[i].type;
    return NULL;
}
