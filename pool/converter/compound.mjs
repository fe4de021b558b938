// The container of Office's formats before 2007, [MS-CFB]: a file of named streams.

import { CFB } from '@e965/xlsx';

const SECTOR_SIZE = 512;
const MINI_SECTOR_SIZE = 64;

/**
 * @param {any} container as SheetJS has read it
 * @param {string} name of a stream at the top, since an embedded document has the same names
 * @returns {Buffer} a copy, which is empty if there is no such stream
 */
export function streamOf(container, name) {
  return Buffer.from(CFB.find(container, `/${name}`)?.content ?? []);
}

/**
 * SheetJS fills up its two tables of sectors with "end of chain", and anydoc
 * refuses the file unless those entries say "free".
 *
 * @param {Buffer} file as SheetJS lays it out: DIFAT, FAT, mini FAT, directory
 */
function freeSpareEntries(file) {
  const fat = SECTOR_SIZE * (1 + file.readUInt32LE(0x48));
  const miniFat = fat + SECTOR_SIZE * file.readUInt32LE(0x2c);
  const directory = miniFat + SECTOR_SIZE * file.readUInt32LE(0x40);

  const sectors = file.length / SECTOR_SIZE - 1;
  const miniSectors = file.readUInt32LE(directory + 0x78) / MINI_SECTOR_SIZE;

  file.fill(0xff, fat + 4 * sectors, miniFat);
  return file.fill(0xff, miniFat + 4 * miniSectors, directory);
}

/** @param {Record<string, Buffer>} streams */
export function compoundFile(streams) {
  const container = CFB.utils.cfb_new();
  for (const [name, content] of Object.entries(streams)) {
    CFB.utils.cfb_add(container, name, content);
  }
  return freeSpareEntries(Buffer.from(CFB.write(container, { type: 'buffer' })));
}
