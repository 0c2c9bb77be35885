package com.acme;

import java.io.IOException;
import javax.servlet.annotation.WebServlet;
import javax.servlet.http.HttpServlet;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;
import org.opencv.core.Core;

/** `/version` loads OpenCV and calls it. `/shared` only calls it, as it would once the server loads it. */
@WebServlet({"/version", "/shared"})
public final class VisionServlet extends HttpServlet {
    private static final long serialVersionUID = 1;

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
        try {
            String version = request.getServletPath().equals("/shared") ? Core.getVersionString() : Vision.version();
            response.getWriter().println("OpenCV " + version);
        } catch (LinkageError error) {
            response.getWriter().println(error);
        }
    }
}
