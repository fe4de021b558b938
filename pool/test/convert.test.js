// The files in documents/ were saved by LibreOffice. locked.xlsx was encrypted afterwards,
// and powers.ppt lost its thumbnail.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { after, before, test } from 'node:test';
import { fileURLToPath } from 'node:url';

import { CFB, utils, write } from '@e965/xlsx';

import { compoundFile, streamOf } from '../converter/compound.mjs';

const here = (name) => fileURLToPath(new URL(name, import.meta.url));
const document = (name) => fs.readFileSync(here(`documents/${name}`));
let pool, url;

before(async () => {
  pool = spawn(process.execPath, [here('../src/main.js'), '--port', '0', here('../packages')]);
  const [log] = await once(pool.stderr, 'data');
  url = `http://127.0.0.1:${/port (\d+)/.exec(log)[1]}/mcp/convert`;
});

after(async () => {
  pool.kill();
  await once(pool, 'exit');
});

async function text(body) {
  const response = await fetch(url, { method: 'POST', body });
  assert.equal(response.status, 200);
  return response.text();
}

async function refusal(body) {
  const response = await fetch(url, { method: 'POST', body });
  assert.equal(response.status, 422);
  return (await response.json()).code;
}

function workbook(sheet) {
  return write(utils.book_new(sheet, 'Data'), { type: 'buffer', bookType: 'xlsx' });
}

function withPart(name, part, content) {
  const zip = CFB.read(document(name), { type: 'buffer' });
  CFB.utils.cfb_add(zip, part, content);
  return Buffer.from(CFB.write(zip, { fileType: 'zip', compression: true }));
}

function withStreams(name, names, change) {
  const container = CFB.read(document(name), { type: 'buffer' });
  const streams = Object.fromEntries(names.map((stream) => [stream, streamOf(container, stream)]));
  change(...Object.values(streams));
  return compoundFile(streams);
}

for (const name of ['report.docx', 'report.docm', 'report.odt', 'report.doc', 'report.pdf']) {
  test(`${name} keeps its heading, its list and its table`, async () => {
    const markdown = await text(document(name));
    assert.match(markdown, /^# Quarterly report\n\nSales in Köln rose. 東京 is next./);
    assert.match(markdown, /^2\. Open a shop$/m);
    assert.match(markdown, /^\| ?Köln ?\| ?15 March 2026 ?\| ?1,234.50 € ?\|$/m);
  });
}

for (const name of ['sales.xlsx', 'sales.xlsm', 'sales.ods', 'sales.xls']) {
  test(`${name} has every sheet, with dates and numbers as they are shown`, async () => {
    const markdown = await text(document(name));
    const row = '| Köln | 15 Mar 2026 | 1,234.50 € | 7.5% | 00042 | 14:30 | 30:05 | 0.3 |';
    assert.ok(markdown.includes(row), markdown);
    assert.ok(markdown.includes('| A\\|B<br>C | 1 Dec 2025 | -20.00 € |'), markdown);
    assert.match(markdown, /## Notes\n.*Checked by Zoë/s);
  });
}

for (const name of ['plans.pptx', 'plans.ppsx', 'plans.odp']) {
  test(`${name} has its table and the speaker's notes`, async () => {
    assert.match(await text(document(name)), /Plans for Köln.*\| Köln \| 1,234.50 € \|.*slowly/s);
  });
}

test("Excel's default date names its month beyond doubt", async () => {
  const sheet = { '!ref': 'A1', A1: { t: 'n', v: 46085, z: 'm/d/yy' } };
  assert.match(await text(workbook(sheet)), /2026-03-04/);
});

test('the formats of other countries, halves and long numbers read right', async () => {
  const afternoon = 46085 + 14.5 / 24;
  const cases = [
    [afternoon, 'dd.mm.yyyy', '04.03.2026'],
    [afternoon, 'yyyy年m月d日', '2026年3月4日'],
    [afternoon, '[$-407]d. mmmm yyyy', '4. März 2026'],
    [afternoon, '[$-1010409]d mmm yyyy', '4 Mar 2026'],
    [afternoon, 'yyyy-mm-ddThh:mm:ss', '2026-03-04T14:30:00'],
    [afternoon, 'm/d/yy h:mm', '2026-03-04 14:30'],
    [afternoon, '[$-411]ggge"年"m"月"d"日"', '2026-03-04 14:30:00'],
    [-0.5, '[h]:mm', '-12:00'],
    [0.075, '0.0 %', '7.5 %'],
    [2.675, '#,##0.00', '2.68'],
    [-2.5, '0', '-3'],
    [1234.5, '£#,##0.00', '£1,234.50'],
    [1234, '#,##0 [$€-407]', '1,234 €'],
    [-1234.5, '#,##0.00;[Red]#,##0.00', '-1,234.50'],
    [-1234.5, '#,##0.00;[Red](#,##0.00)', '(1,234.50)'],
    [4006381333931, 'General', '4006381333931'],
  ];
  const sheet = utils.aoa_to_sheet([['Cell'], ...cases.map(([v, z]) => [{ t: 'n', v, z }])]);

  const rows = (await text(workbook(sheet))).trim().split('\n').slice(4);

  assert.deepEqual(rows, cases.map(([, , shown]) => `| ${shown} |`));
});

test('a workbook that counts its days from 1904 has the same dates', async () => {
  const book = utils.book_new({ '!ref': 'A1', A1: { t: 'n', v: 44623, z: 'dd.mm.yyyy' } }, 'Data');
  book.Workbook = { WBProps: { date1904: true } };
  assert.match(await text(write(book, { type: 'buffer', bookType: 'xlsx' })), /04\.03\.2026/);
});

test('a workbook keeps its exponents', async () => {
  const sheet = utils.aoa_to_sheet([['dose']]);
  const zip = CFB.read(write(utils.book_new(sheet), { type: 'buffer', bookSST: true }), {
    type: 'buffer',
  });
  const part = CFB.find(zip, '/xl/sharedStrings.xml');
  const runs = '<r><t>10</t></r><r><rPr><vertAlign val="superscript"/></rPr><t>6</t></r>';
  part.content = Buffer.from(Buffer.from(part.content).toString().replace('<t>dose</t>', runs));
  part.size = part.content.length;

  assert.match(await text(CFB.write(zip, { fileType: 'zip', type: 'buffer' })), /\| 10⁶ \|\n.*\n$/);
});

for (const name of ['powers.doc', 'powers.xls', 'powers.ppt', 'powers.ods']) {
  test(`${name} keeps raised and lowered digits, and leaves the others`, async () => {
    const markdown = await text(document(name));
    assert.match(markdown, /Dose 10⁶ of 106.*CO₂ at 10⁻¹² in Köln.*¹⁴C R&D 5²; 7.*Shifted 2⁸/s);
    assert.match(markdown, /Last 10⁹[ |\n-]*$/);
  });
}

// LibreOffice saved the style Kid without its parent, which is put back here.
for (const [name, part, style, parent] of [
  ['styled.docx', '/word/styles.xml', '<w:name w:val="Kid"/>', '<w:basedOn w:val="Up"/>'],
  ['styled.odt', '/styles.xml', 'style:name="Kid"', ' style:parent-style-name="Up"'],
]) {
  test(`${name} keeps exponents that come of a style, and raised letters`, async () => {
    const { content } = CFB.find(CFB.read(document(name), { type: 'buffer' }), part);
    const styles = Buffer.from(content).toString().replace(style, `$&${parent}`);
    const markdown = await text(withPart(name, part, Buffer.from(styles)));
    assert.ok(markdown.includes('10⁶ 10⁷ 10^(n) x^(n+1) a_(i) 1st 106 2⁸'), markdown);
  });
}

test('an .xls keeps the exponents of texts that span records', async () => {
  assert.match(await text(document('powers.xls')), /x{9000} 3³ \|\n\| 東{5000} 4₄ \|\n\| 106 \|/);
});

test('a cell of Excel 95 keeps its exponent', async () => {
  const record = (type, ...body) => [type & 0xff, type >> 8, body.length, 0, ...body];
  const start = (kind) => record(0x809, 0, 5, kind, 0, 0, 0, 0, 0);
  const font = (sss) => record(0x31, 200, 0, 0, 0, 0, 0, 144, 1, sss, 0, 0, 0, 0, 0, 1, 65);
  const head = [...start(5), ...font(0), ...font(1), ...record(0xe0, ...Array(16).fill(0))];
  const sheet = record(0x85, head.length + 16, 0, 0, 0, 0, 0, 1, 65);
  const globals = [...head, ...sheet, ...record(10)];
  const cell = record(0xd6, 0, 0, 0, 0, 0, 0, 3, 0, ...Buffer.from('106'), 1, 2, 1);
  const book = Buffer.from([...globals, ...start(16), ...cell, ...record(10)]);

  assert.match(await text(compoundFile({ Book: book })), /^\| 10⁶ \|$/m);
});

test("a .doc keeps exponents in headings, styles and tables, and a link's address", async () => {
  const markdown = await text(document('powers.doc'));
  assert.match(markdown, /^# Area in m²\n.*\*\*Bold 10⁵\*\*\n\nStyled 10⁷\n/s);
  assert.ok(markdown.includes('[³](https://example.org/2026-1) and noted[^1]'), markdown);
  assert.match(markdown, /\| Cell \| 10⁴ \|\n.*\n\| Plain \| 104 \|/);
});

test('a .ppt keeps the order of its slides', async () => {
  assert.match(await text(document('powers.ppt')), /^Area in m²\n.*2⁸\n\nPlain 104\n\n東京 10⁴\n/s);
});

// LibreOffice saves all text in UTF-16, where Word and PowerPoint use one byte if they can.
test('text of one byte a character keeps its exponents', async () => {
  const wide = (words) => Buffer.from(words, 'utf16le');

  const report = withStreams('powers.doc', ['WordDocument', '1Table'], (stream, table) => {
    const fcAt = stream.readUInt32LE(0x1a2) + 5 + 8 + 2;
    const start = table.readUInt32LE(fcAt);
    const end = start + 2 * table.readUInt32LE(fcAt - 6);
    stream.write(stream.toString('utf16le', start, end), start, 'latin1');
    table.writeUInt32LE(2 * start + 0x40000000, fcAt);

    // The pages of character and paragraph runs, and their index, name offsets in the text.
    const narrow = (bytes, count) => {
      for (let at = 0; at <= 4 * count; at += 4) {
        bytes.writeUInt32LE((start + bytes.readUInt32LE(at)) >> 1, at);
      }
    };
    for (const fib of [0xfa, 0x102]) {
      const index = table.subarray(stream.readUInt32LE(fib));
      const count = (stream.readUInt32LE(fib + 4) - 4) / 8;
      narrow(index, count);
      for (let n = 0; n < count; n++) {
        const page = stream.subarray(512 * index.readUInt32LE(4 * (count + 1 + n)));
        narrow(page, page[511]);
      }
    }
  });

  const slides = withStreams('powers.ppt', ['PowerPoint Document', 'Current User'], (stream) => {
    const at = stream.indexOf(wide('Dose'));
    const length = stream.readUInt32LE(at - 4) / 2;
    const words = stream.toString('utf16le', at, at + 2 * length);
    stream.writeUInt16LE(0x0fa8, at - 6);
    stream.writeUInt32LE(length, at - 4);
    stream.fill(0, at, at + 2 * length).write(words, at, 'latin1');

    // A record of no type takes up the room that is left.
    stream.writeUInt32LE(length - 8, at + length + 4);
  });

  assert.equal(await text(report), await text(document('powers.doc')));
  assert.equal(await text(slides), await text(document('powers.ppt')));
});

test('an old file whose exponents cannot be placed is refused', async () => {
  const report = withStreams('powers.doc', ['WordDocument', '1Table'], (stream, table) => {
    const indexEnd = stream.readUInt32LE(0xfa) + stream.readUInt32LE(0xfe);
    table.writeUInt32LE(0x3fffff, indexEnd - 4);
  });
  const slides = withStreams('powers.ppt', ['PowerPoint Document', 'Current User'], (_, user) => {
    user.writeUInt32LE(0xffffff, 16);
  });

  assert.equal(await refusal(report), 'document_damaged');
  assert.equal(await refusal(slides), 'document_damaged');
});

test('a .doc of many megabytes keeps its exponents', async () => {
  const container = CFB.read(document('powers.doc'), { type: 'buffer' });
  const large = compoundFile({
    WordDocument: streamOf(container, 'WordDocument'),
    '1Table': streamOf(container, '1Table'),
    Data: Buffer.alloc(8 * 1024 * 1024),
  });
  assert.match(await text(large), /Dose 10⁶ of 106/);
});

test('an exponent or a minus does not turn into another number', async () => {
  function changed(name, part, from, to) {
    const { content } = CFB.find(CFB.read(document(name), { type: 'buffer' }), part);
    return withPart(name, part, Buffer.from(Buffer.from(content).toString().replace(from, to)));
  }
  const run = (words, place = 'baseline') =>
    `<w:r><w:rPr><w:vertAlign w:val="${place}"/></w:rPr><w:t>${words}</w:t></w:r>`;
  const line = [run('10'), run('-6', 'superscript'), run('g/CO'), run('2', 'subscript'), run('/')];
  const paragraph = `<w:p>${line.join('')}<w:r><w:noBreakHyphen/><w:t>5</w:t></w:r></w:p>`;
  const power = '<a:r><a:t>/10</a:t></a:r><a:r><a:rPr baseline="30000"/><a:t>3</a:t></a:r>';

  const report = changed('report.docx', '/word/document.xml', '<w:body>', `$&${paragraph}`);
  const slides = changed('plans.pptx', '/ppt/slides/slide1.xml', '</a:r>', `$&${power}`);

  const style = `<style:style style:name="Up" style:family="text">
    <style:text-properties style:text-position="super 58%"/></style:style>`;
  const span = '<text:p>10<text:span text:style-name="Up">6</text:span></text:p>';
  const ends = /(<\/office:automatic-styles>.*)(<\/office:text>)/s;
  const open = changed('report.odt', '/content.xml', ends, `${style}$1${span}$2`);

  assert.match(await text(open), /1,234.50 €.*^10⁶$/ms);
  assert.match(await text(report), /^10⁻⁶g\/CO₂\/-5\n\n# Quarterly report.*1,234.50 €/s);
  assert.match(await text(slides), /Köln\/10³.*slowly/s);
});

test('a large workbook gives a sample, and says so once', async () => {
  const rows = Array.from({ length: 21000 }, (_, n) => [n, `row number ${n}`]);
  const markdown = await text(workbook(utils.aoa_to_sheet(rows)));
  assert.match(markdown, /row number 50 \|\n\n\[The workbook is too large[^[]*$/);
});

test('a stray cell far away makes no empty rows and columns', async () => {
  const cells = '<row r="1"><c r="A1"><v>1</v></c></row><row r="9000"><c r="XFD9000"><v>2</v></c></row>';
  const sheet = Buffer.from(`<worksheet><sheetData>${cells}</sheetData></worksheet>`);
  const markdown = await text(withPart('sales.xlsx', '/xl/worksheets/sheet1.xml', sheet));
  assert.ok(markdown.startsWith('## Sales\n\n| 1 |  |\n| --- | --- |\n|  | 2 |\n'), markdown);
});

test('an encrypted file is refused as such', async () => {
  assert.equal(await refusal(document('locked.xlsx')), 'document_encrypted');
  assert.equal(await refusal(document('locked.pdf')), 'document_encrypted');
});

test('a file that breaks off is refused, and so is a workbook whose sheet does', async () => {
  const sheet = Buffer.from('<worksheet><sheetDa');
  assert.equal(await refusal(document('report.docx').subarray(0, 9000)), 'document_damaged');
  assert.equal(
    await refusal(withPart('sales.xlsx', '/xl/worksheets/sheet1.xml', sheet)),
    'document_damaged',
  );
});

test('a file that says it unpacks to gigabytes is refused', async () => {
  for (const [name, part] of [
    ['report.docx', 'word/document.xml'],
    ['sales.xlsx', 'xl/worksheets/sheet1.xml'],
  ]) {
    const bytes = document(name);
    const directoryEntry = bytes.lastIndexOf(part) - 46;
    bytes.writeUInt32LE(3e9, directoryEntry + 24);
    assert.equal(await refusal(bytes), 'document_too_complex', name);
  }
});

test('a file with nothing in it is refused', async () => {
  assert.equal(await refusal(workbook({})), 'document_has_no_text');
});
