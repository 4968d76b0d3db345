"""The most that an input may hold. War and Peace has 3.2 million characters."""

MIB = 2**20
MAX_CHARACTERS = 10_000_000  # of one text
MAX_LINE_CHARACTERS = 64 * MIB
MAX_WHOLE_BYTES = 256 * MIB  # of a file that is read at once, and of a .docx or .xlsx unpacked
MAX_GZIP_RATIO = 200  # once it has unpacked to more than MAX_WHOLE_BYTES
MAX_PDF_PAGES = 10_000
MAX_ROWS_ABOVE_HEADER = 50
