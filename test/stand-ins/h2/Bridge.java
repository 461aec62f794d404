import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.*;
import java.net.*;
import java.sql.*;
import java.util.*;

/** Gives each loopback socket its own JDBC connection to H2. `client.js` is the other end. */
public class Bridge implements Runnable {
  private static final int NULL = 0, TEXT = 1, BYTES = 2, LIST = 3;
  private static final Set<Integer> BINARY = Set.of(Types.BINARY, Types.VARBINARY, Types.LONGVARBINARY, Types.BLOB);

  private final Socket socket;
  private Connection connection;

  private Bridge(Socket socket) {
    this.socket = socket;
  }

  public static void main(String[] arguments) throws IOException {
    try (var server = new ServerSocket(Integer.parseInt(arguments[0]), 100, InetAddress.getByName("127.0.0.1"))) {
      while (true) new Thread(new Bridge(server.accept())).start();
    }
  }

  @Override
  public void run() {
    try (socket) {
      socket.setTcpNoDelay(true);
      var in = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
      try {
        while (true) {
          in.readInt();
          socket.getOutputStream().write(frame(answer((List<?>) read(in))));
        }
      } finally {
        if (connection != null) connection.close();
      }
    } catch (IOException | SQLException clientLeft) {
      // Closing the connection rolled its transaction back.
    }
  }

  private List<?> answer(List<?> request) {
    try {
      var text = (String) request.get(1);
      return switch ((String) request.get(0)) {
        case "open" -> {
          connection = DriverManager.getConnection(text);
          yield List.of("ok");
        }
        case "execute" -> execute(text, (List<?>) request.get(2));
        default -> batch(text, (List<?>) request.get(2), request.get(3) != null);
      };
    } catch (SQLException error) {
      return failure(error);
    }
  }

  private static List<?> failure(SQLException error) {
    return Arrays.asList("error", error.getErrorCode(), error.getSQLState(), error.getMessage());
  }

  private List<?> execute(String sql, List<?> parameters) throws SQLException {
    try (var statement = connection.prepareStatement(sql)) {
      bind(statement, parameters);
      if (!statement.execute()) return Arrays.asList("ok", statement.getUpdateCount(), null, List.of());
      var result = statement.getResultSet();
      var about = result.getMetaData();
      var columns = new ArrayList<>();
      for (int i = 1; i <= about.getColumnCount(); i++)
        columns.add(List.of(about.getColumnLabel(i), about.getColumnTypeName(i)));
      var rows = new ArrayList<>();
      while (result.next()) {
        var row = new ArrayList<>();
        for (int i = 1; i <= columns.size(); i++)
          row.add(BINARY.contains(about.getColumnType(i)) ? result.getBytes(i) : result.getString(i));
        rows.add(row);
      }
      return List.of("ok", rows.size(), columns, rows);
    }
  }

  private List<?> batch(String sql, List<?> rows, boolean goOn) throws SQLException {
    var outcomes = new ArrayList<>();
    try (var statement = connection.prepareStatement(sql)) {
      for (var row : rows) {
        try {
          bind(statement, (List<?>) row);
          outcomes.add(statement.executeUpdate());
        } catch (SQLException error) {
          outcomes.add(failure(error));
          if (!goOn) break;
        }
      }
    }
    return List.of("ok", outcomes);
  }

  private static void bind(PreparedStatement statement, List<?> parameters) throws SQLException {
    for (int i = 0; i < parameters.size(); i++) statement.setObject(i + 1, parameters.get(i));
  }

  private static Object read(DataInputStream in) throws IOException {
    int tag = in.readByte(), size = in.readInt();
    if (tag == NULL) return null;
    if (tag == TEXT) return new String(in.readNBytes(size), UTF_8);
    if (tag == BYTES) return in.readNBytes(size);
    var items = new ArrayList<>(size);
    while (items.size() < size) items.add(read(in));
    return items;
  }

  private static byte[] frame(Object value) throws IOException {
    var bytes = new ByteArrayOutputStream();
    var out = new DataOutputStream(bytes);
    out.writeInt(0);
    write(out, value);
    return java.nio.ByteBuffer.wrap(bytes.toByteArray()).putInt(0, bytes.size() - 4).array();
  }

  private static void write(DataOutputStream out, Object value) throws IOException {
    if (value instanceof List<?> items) {
      out.writeByte(LIST);
      out.writeInt(items.size());
      for (var item : items) write(out, item);
      return;
    }
    var bytes = value instanceof byte[] raw ? raw : Objects.toString(value, "").getBytes(UTF_8);
    out.writeByte(value == null ? NULL : value instanceof byte[] ? BYTES : TEXT);
    out.writeInt(bytes.length);
    out.write(bytes);
  }
}
