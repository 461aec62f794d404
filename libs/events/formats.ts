import type { FormatName } from '../model/publication.ts';
import { CsvFormat } from './csv.ts';
import { DebeziumFormat } from './debezium.ts';
import type { Format, FormatContext } from './format.ts';
import { JsonFormat } from './json.ts';
import { XmlFormat } from './xml.ts';

const FORMATS: Record<FormatName, new (context: FormatContext) => Format> = {
  xml: XmlFormat,
  csv: CsvFormat,
  json: JsonFormat,
  debezium: DebeziumFormat,
};

export function createFormat(context: FormatContext): Format {
  return new FORMATS[context.settings.format](context);
}
