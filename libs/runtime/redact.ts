/** Hides the password of any URL in the text. */
export function redact(text: string): string {
  return text.replace(/(\w:\/\/[^\s:/"]*:)[^\s"]*@/g, '$1***@').replace(/([?&]\w*password=)[^\s&"]*/gi, '$1***');
}
