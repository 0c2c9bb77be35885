package com.example.shop;

import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import text.Text;

/** Needs version 2 of the text library, which version 1 shadows. */
@RestController
class TitleController {
    @GetMapping("/title")
    String title() {
        return Text.title("hello");
    }
}
